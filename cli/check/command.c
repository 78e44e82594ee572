// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "cli/check/prometheus.h"
#include "cli/check/text.h"
#include "cli/commands.h"
#include "cli/lab/lab.h"
#include "cli/vm/host.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"

struct check_options {
	struct lab_options lab;
	bool json;
	bool driver;
	bool prometheus;
	bool hardware_kvm;
};

static const struct option_row options[] = {
	{ "json", NULL, "Print the findings as JSON", OPTION_FLAG(struct check_options, json) },
	{ "driver", NULL, "Boot nothing, and exit with 0 only if the driver is loaded and at work",
	  OPTION_FLAG(struct check_options, driver) },
	{ "prometheus", NULL, "With --driver: print metrics for node_exporter's textfile collector",
	  OPTION_FLAG(struct check_options, prometheus) },
	{ "hardware-kvm", NULL,
	  "Print nothing, and exit with 0 only if guests can run without the lab",
	  OPTION_FLAG(struct check_options, hardware_kvm) },
	{ 0 }
};

static const char help[] =
	"Say which paths are active, and why not better ones. On a host it tests the flush engines for stale reads, "
	"beside a control that flushes nothing. It reports the host module, and in a guest HVO, the pools and the driver. "
	"Inside a VM it starts the lab only if one of the lab's options asks for it."
	"\vExit status: 1 if guests can run here but no flush engine is usable. "
	"With --driver, 1 if a switch that was asked for is refused, if HVO is on without its hooks, or if the driver has no work. "
	"With --prometheus, 0 even then: the verdict is the metric pvflush_driver_healthy.\n\n"
	"Examples:\n"
	"  pvflush check --lab-npt off\n"
	"  pvflush check --json | jq -r .kernel.driver.transport";

static json_t *probe_engines(const struct lab_options *lab, bool in_lab)
{
	struct strings argv = { 0 };
	json_t *probe = NULL;
	struct error ignored; /* the probe prints its own error, and the findings show no engines */
	char *output;

	if (in_lab) {
		notice("testing the flush engines in the lab");
		strings_add_part(&argv, "pvflush");
		strings_append(&argv, "lab", "--timeout=300");
		lab_options_format(lab, &argv);
		strings_add(&argv, "--");
	}
	strings_add_part(&argv, "pvflush-vmm");
	strings_add(&argv, "--probe");
	if (!process_capture((const char *const *)argv.items, false, &output, &ignored))
		probe = json_loads(output, 0, NULL);

	strings_free(&argv);
	free(output);
	return probe;
}

/* Where guests would run: "lab", "kvm", or NULL for nowhere. */
static const char *place_of_guests(const struct lab_options *lab, bool has_kvm, bool has_lab)
{
	if (has_kvm && lab->use != LAB_ALWAYS)
		return "kvm";
	return has_lab && lab->use != LAB_NEVER ? "lab" : NULL;
}

/* In a VM, check is mostly asked about the guest, and a lab there can take minutes to start. */
static bool may_start_lab(const struct lab_options *lab, const json_t *kernel)
{
	bool is_asked_for = memcmp(lab, &(struct lab_options){ 0 }, sizeof(*lab)) != 0;

	return is_asked_for || json_is_null(json_object_get(kernel, "hypervisor"));
}

/* This machine as a host. The engines' self-test runs where guests would. */
static json_t *findings_of_host(const struct lab_options *lab, const json_t *kernel)
{
	const char *obstacle = host_kvm_obstacle();
	bool has_lab = lab_is_available(lab);
	struct error no_vmm;
	bool has_vmm = !path_require_part("pvflush-vmm", &no_vmm);
	const char *place = has_vmm ? place_of_guests(lab, !obstacle, has_lab) : NULL;
	bool in_lab = place && !strcmp(place, "lab");
	bool tested = in_lab ? may_start_lab(lab, kernel) : place != NULL;

	return json_pack("{s:b, s:s?, s:b, s:b, s:s?, s:b, s:o?}", "hardware_kvm", !obstacle,
			 "kvm_obstacle", obstacle, "lab_available", has_lab, "vmm_installed",
			 has_vmm, "guests_run_on", place, "engines_tested", tested, "kvm",
			 tested ? probe_engines(lab, in_lab) : NULL);
}

static void print_engines(const json_t *kvm)
{
	const json_t *control = json_object_get(kvm, "control");
	const json_t *engine;
	size_t i;

	print_row("paging", "%s", text_of(kvm, "paging"));
	print_row("most vCPUs", "%lld", number_of(kvm, "max_vcpus"));
	json_array_foreach(json_object_get(kvm, "engines"), i, engine) {
		printf("  engine %-15s%s", text_of(engine, "name"),
		       flag_of(engine, "usable") ? "usable" : "not usable");
		if (number_of(engine, "reads"))
			printf(", %lld of %lld reads stale", number_of(engine, "stale"),
			       number_of(engine, "reads"));
		printf("%s%s\n", *text_of(engine, "reason") ? ": " : "", text_of(engine, "reason"));
	}

	print_row("negative control", "%lld of %lld reads stale without a flush",
		  number_of(control, "stale"), number_of(control, "reads"));
	print_row("--engine auto picks", "%s", text_of(kvm, "engine"));
}

static void print_host(const json_t *host, const json_t *kernel)
{
	const json_t *kvm = json_object_get(host, "kvm");
	const char *place = text_of(host, "guests_run_on");

	puts("This machine, as a host");
	print_row("hardware KVM", "%s%s",
		  flag_of(host, "hardware_kvm") ? "yes" : "no: ", text_of(host, "kvm_obstacle"));
	findings_print_host_module(kernel);
	print_row("the lab", "%s",
		  flag_of(host, "lab_available") ? "available" :
						   "not available: it needs qemu-system-x86_64");
	if (!*place) {
		print_row("guests run", "nowhere%s",
			  flag_of(host, "vmm_installed") ? "" : ": install the package pvflush");
		return;
	}

	print_row("guests run", "%s",
		  !strcmp(place, "lab") ? "in the lab, where times are emulated" : "on KVM");
	if (json_is_object(kvm))
		print_engines(kvm);
	else if (flag_of(host, "engines_tested"))
		print_row("engines", "the self-test did not run");
	else
		print_row("engines", "not tested: inside a VM, that takes --lab always");
}

static int check(const struct check_options *given, struct error *error)
{
	json_t *kernel = findings_of_kernel();
	json_t *host = given->driver ? NULL : findings_of_host(&given->lab, kernel);
	json_t *findings = json_pack("{s:s, s:o*, s:o}", "pvflush", PACKAGE_VERSION, "host", host,
				     "kernel", kernel);
	const char *engine = text_of(json_object_get(host, "kvm"), "engine");
	int failed = host ? 0 : findings_judge_driver(kernel, error);

	if (flag_of(host, "engines_tested") && (!*engine || !strcmp(engine, "none")))
		failed = error_fault(error, "no flush engine is usable");

	if (given->prometheus) {
		findings_print_metrics(kernel, !failed);
		/* A job that publishes the file only after a success must not leave healthy metrics behind. */
		failed = 0;
	} else if (given->json) {
		json_dumpf(findings, stdout, JSON_INDENT(1));
		putchar('\n');
	} else if (host) {
		print_host(host, kernel);
		putchar('\n');
		findings_print_kernel(kernel);
	} else if (!failed) {
		findings_print_summary(kernel);
	}
	findings_warn_of_broken_hvo(kernel);
	json_decref(findings);
	return failed;
}

int command_check(int argc, char **argv, struct error *error)
{
	struct check_options given = { 0 };
	const struct syntax syntax = {
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &given },
					LAB_OPTION_GROUP(&given.lab)),
	};

	if (options_parse(&syntax, argc, argv, error))
		return -1;
	if (given.hardware_kvm && given.driver)
		return error_usage(error, "--driver cannot be used with --hardware-kvm");
	if (given.prometheus && (!given.driver || given.json))
		return error_usage(error, "--prometheus goes with --driver, and not with --json");
	if (given.hardware_kvm)
		return host_kvm_obstacle() ? error_silent(error, STATUS_FOUND_FAULT) : 0;
	return check(&given, error);
}

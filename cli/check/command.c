// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <stdlib.h>

#include "cli/check/kernel.h"
#include "cli/commands.h"
#include "cli/lab/lab.h"
#include "cli/vm/host.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"

struct request {
	struct lab_options lab;
	bool json;
	bool driver;
	bool hardware_kvm;
};

static const struct option_row options[] = {
	{ "json", NULL, "Print the findings as JSON", OPTION_FLAG(struct request, json) },
	{ "driver", NULL, "Boot nothing, and exit with 0 only if the driver is loaded and at work",
	  OPTION_FLAG(struct request, driver) },
	{ "hardware-kvm", NULL,
	  "Print nothing, and exit with 0 only if guests can run without the lab",
	  OPTION_FLAG(struct request, hardware_kvm) },
	{ 0 }
};

static const char help[] =
	"Say which paths are active, and why not better ones. On a host it tests the flush engines for stale reads, "
	"beside a control that flushes nothing. In a guest it reports HVO and the driver."
	"\vExit status: 1 if guests can run here but no flush engine is usable. "
	"With --driver, 0 if HVO and its hooks are on, or if the hypercall is and HVO was not asked for; else 1.\n\n"
	"Examples:\n"
	"  pvflush check --lab-npt off\n"
	"  pvflush check --json | jq -r .kernel.driver.transport";

static json_t *probe_engines(const struct lab_options *lab, bool in_lab)
{
	struct strings argv = { 0 };
	json_t *probe = NULL;
	struct error ignored; /* it has spoken, and the findings show no engines */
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

/* This machine as a host. It runs the engines' self-test, in the lab if guests would be. */
static json_t *findings_of_host(const struct lab_options *lab)
{
	const char *obstacle = host_kvm_obstacle();
	bool has_lab = lab_is_available(lab);
	bool wants_lab = lab->use == LAB_ALWAYS || (lab->use == LAB_AUTO && obstacle);
	const char *place = wants_lab ? (has_lab ? "lab" : NULL) : (obstacle ? NULL : "kvm");

	return json_pack("{s:b, s:s?, s:b, s:s?, s:o?}", "hardware_kvm", !obstacle, "kvm_obstacle",
			 obstacle, "lab_available", has_lab, "guests_run_on", place, "kvm",
			 place ? probe_engines(lab, wants_lab) : NULL);
}

static void print_engines(const json_t *kvm)
{
	const json_t *control = json_object_get(kvm, "control");
	const json_t *engine;
	size_t i;

	printf(LABEL "%s\n", "paging", text_of(kvm, "paging"));
	printf(LABEL "%lld\n", "most vCPUs", number_of(kvm, "max_vcpus"));
	json_array_foreach(json_object_get(kvm, "engines"), i, engine) {
		printf("  engine %-15s%s", text_of(engine, "name"),
		       flag_of(engine, "usable") ? "usable" : "not usable");
		if (number_of(engine, "reads"))
			printf(", %lld of %lld reads stale", number_of(engine, "stale"),
			       number_of(engine, "reads"));
		printf("%s%s\n", *text_of(engine, "reason") ? ": " : "", text_of(engine, "reason"));
	}

	printf(LABEL "%lld of %lld reads stale without a flush\n", "negative control",
	       number_of(control, "stale"), number_of(control, "reads"));
	printf(LABEL "%s\n", "--engine auto picks", text_of(kvm, "engine"));
}

static void print_host(const json_t *host)
{
	const json_t *kvm = json_object_get(host, "kvm");
	const char *place = text_of(host, "guests_run_on");

	puts("This machine, as a host");
	printf(LABEL "%s%s\n", "hardware KVM",
	       flag_of(host, "hardware_kvm") ? "yes" : "no: ", text_of(host, "kvm_obstacle"));
	printf(LABEL "%s\n", "the lab",
	       flag_of(host, "lab_available") ? "available" :
						"not available: it needs qemu-system-x86_64");
	printf(LABEL "%s\n", "guests run",
	       !strcmp(place, "lab") ? "in the lab, where times are emulated" :
	       *place		     ? "on KVM" :
				       "nowhere");
	if (json_is_object(kvm))
		print_engines(kvm);
	else if (*place)
		printf(LABEL "the self-test did not run\n", "engines");
}

static int check(const struct request *request, struct error *error)
{
	json_t *host = request->driver ? NULL : findings_of_host(&request->lab);
	json_t *kernel = findings_of_kernel();
	json_t *findings = json_pack("{s:s, s:o*, s:o}", "pvflush", PACKAGE_VERSION, "host", host,
				     "kernel", kernel);
	const json_t *driver = json_object_get(kernel, "driver");
	const char *engine = text_of(json_object_get(host, "kvm"), "engine");
	int failed = host ? 0 : findings_judge_driver(kernel, error);

	if (!text_is(host, "guests_run_on", "") && (!*engine || !strcmp(engine, "none")))
		failed = error_status(error, STATUS_FOUND_FAULT, "no flush engine is usable");

	if (request->json) {
		json_dumpf(findings, stdout, JSON_INDENT(1));
		putchar('\n');
	} else if (host) {
		print_host(host);
		putchar('\n');
		findings_print_kernel(kernel);
	} else if (!failed) {
		printf("driver %s is at work: HVO is %s, and the transport is %s\n",
		       text_of(driver, "version"), text_of(kernel, "hvo"),
		       text_of(driver, "transport"));
	}
	findings_warn_of_broken_hvo(kernel);
	json_decref(findings);
	return failed;
}

int command_check(int argc, char **argv, struct error *error)
{
	struct request request = { 0 };
	const struct syntax syntax = {
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &request },
					LAB_OPTION_GROUP(&request.lab)),
	};

	if (options_parse(&syntax, argc, argv, error))
		return -1;
	if (request.hardware_kvm && request.driver)
		return error_usage(error, "--driver cannot be used with --hardware-kvm");
	if (request.hardware_kvm)
		return host_kvm_obstacle() ? error_silent(error, STATUS_FOUND_FAULT) : 0;
	return check(&request, error);
}

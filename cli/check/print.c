// SPDX-License-Identifier: GPL-2.0-only
#include <stdio.h>
#include <string.h>

#include "cli/check/findings.h"

#define LABEL "  %-22s"

static const char *text(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key)) ?: "";
}

static long long number(const json_t *object, const char *key)
{
	return json_integer_value(json_object_get(object, key));
}

static bool flag(const json_t *object, const char *key)
{
	return json_is_true(json_object_get(object, key));
}

static void print_values(const char *label, json_t *values)
{
	const json_t *value;
	const char *key;

	printf(LABEL, label);
	json_object_foreach(values, key, value) {
		if (json_is_string(value))
			printf("%s=%s", key, json_string_value(value));
		else
			printf("%s=%lld", key, number(values, key));
		if (json_object_iter_next(values, json_object_key_to_iter(key)))
			putchar(' ');
	}
	putchar('\n');
}

static void print_driver(const json_t *driver)
{
	const char *reason = text(driver, "transport_reason");
	const json_t *state;
	const char *name;

	printf(LABEL "loaded, version %s\n", "driver", text(driver, "version"));
	printf(LABEL "%s%s%s\n", "transport", text(driver, "transport"), *reason ? ": " : "",
	       reason);
	json_object_foreach(json_object_get(driver, "features"), name, state)
		printf("  feature %-13s %s\n", name, json_string_value(state) ?: "");
	print_values("switches", json_object_get(driver, "parameters"));
	printf(LABEL "%lld hypercalls, %lld batches, %lld pages\n", "so far",
	       number(driver, "hypercalls"), number(driver, "batches"), number(driver, "pages"));
	print_values("fall-backs", json_object_get(driver, "fallbacks"));
}

static void print_kernel(const json_t *kernel)
{
	const json_t *driver = json_object_get(kernel, "driver");
	const char *hvo = text(kernel, "hvo");

	printf("This kernel, Linux %s\n", text(kernel, "release"));
	printf(LABEL "%s, %s the flush hypercall\n", "hypervisor",
	       *text(kernel, "hypervisor") ? text(kernel, "hypervisor") : "none",
	       flag(kernel, "hypercall_offered") ? "with" : "without");
	if (!strcmp(hvo, "off"))
		hvo = "off; \"sysctl vm.hugetlb_optimize_vmemmap=1\" turns it on";
	printf(LABEL "%s\n", "HVO", strcmp(hvo, "absent") ? hvo : "not in this kernel");
	printf(LABEL "%s\n", "1 GiB pages",
	       flag(kernel, "gigantic_pages") ? "yes" :
						"no: they need hugetlbfs and the CPU flag pdpe1gb");
	if (json_is_object(driver))
		print_driver(driver);
	else
		printf(LABEL "not loaded\n", "driver");
}

static void print_engines(const json_t *kvm)
{
	const json_t *control = json_object_get(kvm, "control");
	const json_t *engine;
	size_t i;

	printf(LABEL "%s\n", "paging", text(kvm, "paging"));
	printf(LABEL "%lld\n", "most vCPUs", number(kvm, "max_vcpus"));
	json_array_foreach(json_object_get(kvm, "engines"), i, engine) {
		printf("  engine %-15s%s", text(engine, "name"),
		       flag(engine, "usable") ? "usable" : "not usable");
		if (number(engine, "reads"))
			printf(", %lld of %lld reads stale", number(engine, "stale"),
			       number(engine, "reads"));
		printf("%s%s\n", *text(engine, "reason") ? ": " : "", text(engine, "reason"));
	}

	printf(LABEL "%lld of %lld reads stale without a flush\n", "negative control",
	       number(control, "stale"), number(control, "reads"));
	printf(LABEL "%s\n", "--engine auto picks", text(kvm, "engine"));
}

static void print_host(const json_t *host)
{
	const json_t *kvm = json_object_get(host, "kvm");
	const char *place = text(host, "guests_run_on");
	bool in_lab = !strcmp(place, "lab");

	puts("This machine, as a host");
	printf(LABEL "%s%s\n", "hardware KVM",
	       flag(host, "hardware_kvm") ? "yes" : "no: ", text(host, "kvm_obstacle"));
	printf(LABEL "%s\n", "the lab",
	       flag(host, "lab_available") ? "available" :
					     "not available: it needs qemu-system-x86_64");
	printf(LABEL "%s\n", "guests run",
	       in_lab ? "in the lab, where times are emulated" :
	       *place ? "on KVM" :
			"nowhere");
	if (json_is_object(kvm))
		print_engines(kvm);
	else if (*place)
		printf(LABEL "the self-test did not run\n", "engines");
}

void findings_print(const json_t *findings)
{
	print_host(json_object_get(findings, "host"));
	putchar('\n');
	print_kernel(json_object_get(findings, "kernel"));
}

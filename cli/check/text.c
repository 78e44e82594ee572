// SPDX-License-Identifier: GPL-2.0-only
#include "cli/check/text.h"

#include <stdio.h>

#include "shared/lib/size.h"

/* HVO is advised only while the driver's hooks are on: without them it slows the machine down. */
static const char *describe_hvo(const json_t *kernel)
{
	bool hooked = driver_feature_is_on(kernel, "hvo");

	if (text_is(kernel, "hvo", "absent"))
		return "not in this kernel";
	if (*text_of(kernel, "hvo_fault"))
		return text_is(kernel, "hvo", "on") ? "on, though it is broken here" :
						      "off, and must stay off";
	if (text_is(kernel, "hvo", "on"))
		return hooked ? "on" : "on without the driver's hooks";
	if (!hooked)
		return "off";
	if (number_of(driver_member(kernel, "parameters"), "enable_hvo"))
		return "off; the sysctl vm.hugetlb_optimize_vmemmap was cleared after enable_hvo set it";
	return "off; the driver's enable_hvo=1 sets its sysctl for as long as the hooks are on";
}

void findings_warn_of_broken_hvo(const json_t *kernel)
{
	if (text_is(kernel, "hvo", "on") && *text_of(kernel, "hvo_fault"))
		notice("warning: HVO is on, and it is broken in this kernel: %s. Boot with hugetlb_free_vmemmap=off, "
		       "and do not set vm.hugetlb_optimize_vmemmap",
		       text_of(kernel, "hvo_fault"));
}

static int judge_work(const json_t *kernel, struct error *error)
{
	const json_t *features = driver_member(kernel, "features");
	bool hvo = text_is(kernel, "hvo", "on");
	bool hvo_wanted = hvo || number_of(driver_member(kernel, "parameters"), "enable_hvo");
	bool hooked = text_is(features, "hvo", "on");

	if (hvo_wanted && *text_of(kernel, "hvo_fault"))
		return error_status(error, STATUS_FOUND_FAULT, "HVO is %s: %s",
				    describe_hvo(kernel), text_of(kernel, "hvo_fault"));
	/* Other work must not hide the loss of HVO from a machine that counts on it. */
	if (hvo_wanted ? hvo && hooked :
			 text_is(features, "flush", "on") || text_is(features, "zero_once", "on"))
		return 0;
	if (!features)
		return error_status(error, STATUS_FOUND_FAULT, "the driver is not loaded%s",
				    hvo ? "; HVO is on without it" : "");
	if (!hooked && *text_of(kernel, "qualifying"))
		return error_status(
			error, STATUS_FOUND_FAULT,
			"the hugetlb hooks are off: this kernel's code is unchecked, and qualifying %s%s",
			text_of(kernel, "qualifying"), hvo ? "; HVO is on without them" : "");
	if (!hooked)
		return error_status(error, STATUS_FOUND_FAULT, "the hugetlb hooks are %s%s",
				    text_of(features, "hvo"),
				    hvo ? "; HVO is on without them" : "");
	return error_status(error, STATUS_FOUND_FAULT, "HVO is %s", describe_hvo(kernel));
}

int findings_judge_driver(const json_t *kernel, struct error *error)
{
	const json_t *state;
	const char *name;

	if (judge_work(kernel, error))
		return -1;
	json_object_foreach(driver_member(kernel, "features"), name, state)
		if (driver_refuses(kernel, name))
			return error_status(error, STATUS_FOUND_FAULT,
					    "%s was asked for, but is %s", name,
					    json_string_value(state));
	return 0;
}

/* Of all pools. */
static long long count_pages(const json_t *kernel, const char *member)
{
	const json_t *pool;
	long long sum = 0;
	size_t i;

	json_array_foreach(json_object_get(kernel, "pools"), i, pool)
		sum += number_of(pool, member);
	return sum;
}

static void print_why_not_optimized(const json_t *kernel)
{
	const json_t *features = driver_member(kernel, "features");

	if (!text_is(kernel, "hvo", "on"))
		printf(LABEL "HVO is %s\n", "not optimised", describe_hvo(kernel));
	else if (text_is(features, "optimize_pool", "on"))
		printf(LABEL
		       "pages that were in use when HVO came on, or whose turn has yet to come\n",
		       "not optimised");
	else
		printf(LABEL "pages from before HVO came on; optimize_pool is %s\n",
		       "not optimised",
		       json_string_value(json_object_get(features, "optimize_pool")) ?: "absent");
}

/* Only a driver with hugetlb code can tell how much is optimised. */
static void print_pools(const json_t *kernel)
{
	const json_t *pool, *saved = driver_member(kernel, "saved_bytes");
	size_t i;

	if (!saved)
		return;
	json_array_foreach(json_object_get(kernel, "pools"), i, pool)
		if (number_of(pool, "pages"))
			printf(LABEL "%lld of %lld pages optimised\n",
			       number_of(pool, "page_bytes") == GIB ? "pool of 1 GiB" :
								      "pool of 2 MiB",
			       number_of(pool, "optimized"), number_of(pool, "pages"));
	if (count_pages(kernel, "optimized") < count_pages(kernel, "pages"))
		print_why_not_optimized(kernel);
	printf(LABEL "%.1f MiB\n", "memory saved", (double)json_integer_value(saved) / MIB);
}

void findings_print_summary(const json_t *kernel)
{
	const json_t *driver = json_object_get(kernel, "driver");
	bool saves_nothing = driver_member(kernel, "saved_bytes") && count_pages(kernel, "pages") &&
			     !count_pages(kernel, "optimized");

	printf("driver %s %s: HVO is %s, and the transport is %s\n", text_of(driver, "version"),
	       saves_nothing ? "is on, but saves no memory" : "is at work", text_of(kernel, "hvo"),
	       text_of(driver, "transport"));
	print_pools(kernel);
}

static void print_values(const char *label, json_t *values)
{
	const char *key, *gap = "";
	const json_t *value;

	printf(LABEL, label);
	json_object_foreach(values, key, value) {
		if (json_is_string(value))
			printf("%s%s=%s", gap, key, json_string_value(value));
		else
			printf("%s%s=%lld", gap, key, json_integer_value(value));
		gap = " ";
	}
	putchar('\n');
}

static void print_driver(const json_t *driver)
{
	const json_t *state;
	const char *name;

	printf(LABEL "loaded, version %s\n", "driver", text_of(driver, "version"));
	printf(LABEL "%s: %s\n", "transport", text_of(driver, "transport"),
	       text_of(driver, "transport_reason"));
	json_object_foreach(json_object_get(driver, "features"), name, state)
		printf("  feature %-13s %s\n", name, json_string_value(state) ?: "");
	print_values("switches", json_object_get(driver, "parameters"));
	printf(LABEL "%lld hypercalls, %lld batches, %lld pages\n", "so far",
	       number_of(driver, "hypercalls"), number_of(driver, "batches"),
	       number_of(driver, "pages"));
	print_values("fall-backs", json_object_get(driver, "fallbacks"));
}

void findings_print_host_module(const json_t *kernel)
{
	const json_t *module = json_object_get(kernel, "host_module");

	if (!json_is_object(module)) {
		printf(LABEL "not loaded\n", "host module");
		return;
	}
	printf(LABEL "loaded, version %s; this KVM is %s\n", "host module",
	       text_of(module, "version"), text_of(module, "kernel_status"));
	printf(LABEL "%s\n", "  serving", text_of(module, "serving"));
	printf(LABEL "%s\n", "  serialising", text_of(module, "serialise"));
	if (*text_of(module, "qualifying"))
		printf(LABEL "%s\n", "  qualifying", text_of(module, "qualifying"));
	printf(LABEL "%lld calls, %lld flushes\n", "  so far", number_of(module, "calls"),
	       number_of(module, "flushes"));
	print_values("  refusals", json_object_get(module, "refusals"));
}

/* The host module answers only the guest's kernel, so only the driver can find it. */
static const char *describe_hypercall(const json_t *kernel)
{
	if (driver_feature_is_on(kernel, "host_module"))
		return "with the flush hypercall, from the host module";
	if (flag_of(kernel, "hypercall_offered"))
		return "with the flush hypercall";
	if (text_is(kernel, "hypervisor", "KVMKVMKVM") && !driver_member(kernel, "features"))
		return "without the flush hypercall, unless the driver finds the host module";
	return "without the flush hypercall";
}

void findings_print_kernel(const json_t *kernel)
{
	const json_t *driver = json_object_get(kernel, "driver");

	printf("This kernel, Linux %s\n", text_of(kernel, "release"));
	if (text_is(kernel, "support", "faulty"))
		printf(LABEL "none: HVO is broken in this kernel: %s\n", "hugetlb hooks",
		       text_of(kernel, "hvo_fault"));
	else if (text_is(kernel, "support", "unsupported"))
		printf(LABEL "none: this series is unsupported\n", "hugetlb hooks");
	else if (text_is(kernel, "support", "unidentified"))
		printf(LABEL "unknown: the running kernel's image is missing or unreadable\n",
		       "hugetlb hooks");
	else if (text_is(kernel, "support", "needs-review"))
		printf(LABEL "none until a release of pvflush has reviewed this kernel's code\n",
		       "hugetlb hooks");
	else if (text_is(kernel, "support", "unchecked"))
		printf(LABEL "only after \"pvflush qualify\": this kernel's code is unchecked\n",
		       "hugetlb hooks");
	if (*text_of(kernel, "qualifying"))
		printf(LABEL "%s\n", "qualifying", text_of(kernel, "qualifying"));
	printf(LABEL "%s, %s\n", "hypervisor",
	       text_is(kernel, "hypervisor", "") ? "none" : text_of(kernel, "hypervisor"),
	       describe_hypercall(kernel));
	printf(LABEL "%s\n", "HVO", describe_hvo(kernel));
	printf(LABEL "%s\n", "1 GiB pages",
	       flag_of(kernel, "gigantic_pages") ?
		       "yes" :
		       "no: they need hugetlbfs and the CPU flag pdpe1gb");
	print_pools(kernel);
	if (json_is_object(driver))
		print_driver(driver);
	else
		printf(LABEL "not loaded\n", "driver");
}

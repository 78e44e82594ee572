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
	bool has_other_work =
		text_is(features, "flush", "on") || text_is(features, "zero_once", "on");
	const char *unhooked_hvo = hvo ? "; HVO is on without them" : "";

	if (hvo_wanted && *text_of(kernel, "hvo_fault"))
		return error_fault(error, "HVO is %s: %s", describe_hvo(kernel),
				   text_of(kernel, "hvo_fault"));
	/* Other work must not hide the loss of HVO from a machine that counts on it. */
	if (hvo_wanted ? hvo && hooked : has_other_work)
		return 0;
	if (!features)
		return error_fault(error, "the driver is not loaded%s",
				   hvo ? "; HVO is on without it" : "");
	if (hooked)
		return error_fault(error, "HVO is %s", describe_hvo(kernel));
	if (*text_of(kernel, "qualifying"))
		return error_fault(
			error,
			"the hugetlb hooks are off: this kernel's code is unchecked, and qualifying %s%s",
			text_of(kernel, "qualifying"), unhooked_hvo);
	return error_fault(error, "the hugetlb hooks are %s%s", text_of(features, "hvo"),
			   unhooked_hvo);
}

int findings_judge_driver(const json_t *kernel, struct error *error)
{
	const json_t *state;
	const char *name;

	if (judge_work(kernel, error))
		return -1;
	json_object_foreach(driver_member(kernel, "features"), name, state)
		if (driver_refuses(kernel, name))
			return error_fault(error, "%s was asked for, but is %s", name,
					   json_string_value(state));
	return 0;
}

/* Sums @member over all pools. */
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
	const json_t *state = json_object_get(driver_member(kernel, "features"), "optimize_pool");

	if (!text_is(kernel, "hvo", "on"))
		print_row("not optimised", "HVO is %s", describe_hvo(kernel));
	else if (driver_feature_is_on(kernel, "optimize_pool"))
		print_row("not optimised",
			  "pages that were in use when HVO came on, or whose turn has yet to come");
	else
		print_row("not optimised", "pages from before HVO came on; optimize_pool is %s",
			  json_string_value(state) ?: "absent");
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
			print_row(number_of(pool, "page_bytes") == GIB ? "pool of 1 GiB" :
									 "pool of 2 MiB",
				  "%lld of %lld pages optimised", number_of(pool, "optimized"),
				  number_of(pool, "pages"));
	if (count_pages(kernel, "optimized") < count_pages(kernel, "pages"))
		print_why_not_optimized(kernel);
	print_row("memory saved", "%.1f MiB", (double)json_integer_value(saved) / MIB);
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

	print_row("driver", "loaded, version %s", text_of(driver, "version"));
	print_row("transport", "%s: %s", text_of(driver, "transport"),
		  text_of(driver, "transport_reason"));
	json_object_foreach(json_object_get(driver, "features"), name, state)
		printf("  feature %-13s %s\n", name, json_string_value(state) ?: "");
	print_values("switches", json_object_get(driver, "parameters"));
	print_row("so far", "%lld hypercalls, %lld batches, %lld pages",
		  number_of(driver, "hypercalls"), number_of(driver, "batches"),
		  number_of(driver, "pages"));
	print_values("fall-backs", json_object_get(driver, "fallbacks"));
}

void findings_print_host_module(const json_t *kernel)
{
	const json_t *module = json_object_get(kernel, "host_module");

	if (!json_is_object(module)) {
		print_row("host module", "not loaded");
		return;
	}
	print_row("host module", "loaded, version %s; this KVM is %s", text_of(module, "version"),
		  text_of(module, "kernel_status"));
	print_row("  serving", "%s", text_of(module, "serving"));
	print_row("  serialising", "%s", text_of(module, "serialise"));
	if (*text_of(module, "qualifying"))
		print_row("  qualifying", "%s", text_of(module, "qualifying"));
	print_row("  so far", "%lld calls, %lld flushes", number_of(module, "calls"),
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
		print_row("hugetlb hooks", "none: HVO is broken in this kernel: %s",
			  text_of(kernel, "hvo_fault"));
	else if (text_is(kernel, "support", "unsupported"))
		print_row("hugetlb hooks", "none: this series is unsupported");
	else if (text_is(kernel, "support", "unidentified"))
		print_row("hugetlb hooks",
			  "unknown: the running kernel's image is missing or unreadable");
	else if (text_is(kernel, "support", "needs-review"))
		print_row("hugetlb hooks",
			  "none until a release of pvflush has reviewed this kernel's code");
	else if (text_is(kernel, "support", "unchecked"))
		print_row("hugetlb hooks",
			  "only after \"pvflush qualify\": this kernel's code is unchecked");
	if (*text_of(kernel, "qualifying"))
		print_row("qualifying", "%s", text_of(kernel, "qualifying"));
	print_row("hypervisor", "%s, %s",
		  text_is(kernel, "hypervisor", "") ? "none" : text_of(kernel, "hypervisor"),
		  describe_hypercall(kernel));
	print_row("HVO", "%s", describe_hvo(kernel));
	print_row("1 GiB pages", "%s",
		  flag_of(kernel, "gigantic_pages") ?
			  "yes" :
			  "no: they need hugetlbfs and the CPU flag pdpe1gb");
	print_pools(kernel);
	if (json_is_object(driver))
		print_driver(driver);
	else
		print_row("driver", "not loaded");
}

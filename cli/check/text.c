// SPDX-License-Identifier: GPL-2.0-only
#include "cli/check/text.h"

#include <stdio.h>

static const json_t *of_driver(const json_t *kernel, const char *key)
{
	return json_object_get(json_object_get(kernel, "driver"), key);
}

/* HVO is advised only while the driver's hooks are on: without them it slows the machine down. */
static const char *describe_hvo(const json_t *kernel)
{
	const json_t *enable_hvo = json_object_get(of_driver(kernel, "parameters"), "enable_hvo");
	bool hooked = text_is(of_driver(kernel, "features"), "hvo", "on");

	if (text_is(kernel, "hvo", "absent"))
		return "not in this kernel";
	if (!text_is(kernel, "hvo_fault", ""))
		return text_is(kernel, "hvo", "on") ? "on, though it is broken here" :
						      "off, and must stay off";
	if (text_is(kernel, "hvo", "on"))
		return hooked ? "on" : "on without the driver's hooks";
	if (!hooked)
		return "off";
	if (json_integer_value(enable_hvo))
		return "off; the sysctl vm.hugetlb_optimize_vmemmap was cleared after enable_hvo set it";
	return "off; the driver's enable_hvo=1 sets its sysctl for as long as the hooks are on";
}

void findings_warn_of_broken_hvo(const json_t *kernel)
{
	if (text_is(kernel, "hvo", "on") && !text_is(kernel, "hvo_fault", ""))
		notice("warning: HVO is on, and it is broken in this kernel: %s. Boot with hugetlb_free_vmemmap=off, "
		       "and do not set vm.hugetlb_optimize_vmemmap",
		       text_of(kernel, "hvo_fault"));
}

int findings_judge_driver(const json_t *kernel, struct error *error)
{
	const json_t *features = of_driver(kernel, "features");
	bool hvo = text_is(kernel, "hvo", "on");
	bool hvo_wanted = hvo || number_of(of_driver(kernel, "parameters"), "enable_hvo");
	bool hooked = text_is(features, "hvo", "on");

	if (hvo_wanted && !text_is(kernel, "hvo_fault", ""))
		return error_status(error, STATUS_FOUND_FAULT, "HVO is %s: %s",
				    describe_hvo(kernel), text_of(kernel, "hvo_fault"));
	/* The hypercall must not hide the loss of the hooks from a machine that counts on them. */
	if (hvo_wanted ? hvo && hooked : text_is(features, "flush", "on"))
		return 0;
	if (!features)
		return error_status(error, STATUS_FOUND_FAULT, "the driver is not loaded%s",
				    hvo ? "; HVO is on without it" : "");
	if (!hooked && !text_is(kernel, "qualifying", ""))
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
	if (!text_is(kernel, "qualifying", ""))
		printf(LABEL "%s\n", "qualifying", text_of(kernel, "qualifying"));
	printf(LABEL "%s, %s the flush hypercall\n", "hypervisor",
	       text_is(kernel, "hypervisor", "") ? "none" : text_of(kernel, "hypervisor"),
	       flag_of(kernel, "hypercall_offered") ? "with" : "without");
	printf(LABEL "%s\n", "HVO", describe_hvo(kernel));
	printf(LABEL "%s\n", "1 GiB pages",
	       flag_of(kernel, "gigantic_pages") ?
		       "yes" :
		       "no: they need hugetlbfs and the CPU flag pdpe1gb");
	if (json_is_object(driver))
		print_driver(driver);
	else
		printf(LABEL "not loaded\n", "driver");
}

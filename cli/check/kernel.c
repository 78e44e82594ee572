// SPDX-License-Identifier: GPL-2.0-only
#include "cli/check/kernel.h"

#include <cpuid.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "shared/abi/pvflush_abi.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "shared/protocol/knobs.h"

#define CPUID_1_ECX_HYPERVISOR (1U << 31)

static void add_hypervisor(json_t *findings)
{
	uint32_t eax, ebx, ecx, edx, signature[4] = { 0 }; /* the last word ends the text */
	uint32_t features = 0;
	bool offered = false;

	__cpuid(1, eax, ebx, ecx, edx);
	for (uint32_t leaf = PVFLUSH_CPUID_FIRST;
	     (ecx & CPUID_1_ECX_HYPERVISOR) && !offered && leaf <= PVFLUSH_CPUID_LAST;
	     leaf += PVFLUSH_CPUID_STRIDE) {
		__cpuid(leaf, eax, signature[0], signature[1], signature[2]);
		if (leaf == PVFLUSH_CPUID_FIRST)
			json_object_set_new(findings, "hypervisor", json_string((char *)signature));
		offered = !memcmp(signature, PVFLUSH_CPUID_SIGNATURE, 3 * sizeof(*signature));
		if (offered)
			__cpuid(leaf + PVFLUSH_CPUID_INFO, eax, features, ecx, edx);
	}
	json_object_set_new(findings, "hypercall_offered", json_boolean(offered));
	json_object_set_new(findings, "hypercall_cheap",
			    json_boolean(features & PVFLUSH_FEATURE_CHEAP_FLUSH));
	json_object_set_new(findings, "hypercall_serialises",
			    json_boolean(features & PVFLUSH_FEATURE_SERIALISE));
}

/* A number if the file holds one, else its text; NULL if it cannot be read. */
static json_t *file_value(const char *path)
{
	char *text = read_first_line(path);
	json_t *value = NULL;

	if (text && *text && !text[strspn(text, "0123456789")])
		value = json_integer(strtoll(text, NULL, 10));
	else if (text)
		value = json_string(text);
	free(text);
	return value;
}

static json_t *directory_values(const char *directory)
{
	char *pattern = format_text("%s*", directory);
	json_t *values = json_object();
	glob_t found = { 0 };

	glob(pattern, 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		json_object_set_new(values, strrchr(found.gl_pathv[i], '/') + 1,
				    file_value(found.gl_pathv[i]));
	globfree(&found);
	free(pattern);
	return values;
}

static json_t *driver_findings(void)
{
	json_t *driver;

	if (access(DRIVER_STATE, F_OK))
		return json_null();

	driver = directory_values(DRIVER_STATE);
	json_object_set_new(driver, "parameters", directory_values(DRIVER_PARAMETERS));
	json_object_set_new(driver, "features", directory_values(DRIVER_STATE "features/"));
	json_object_set_new(driver, "fallbacks", directory_values(DRIVER_STATE "fallbacks/"));
	return driver;
}

/* What the support table says of this kernel; NULL where the driver's source is not at hand. */
static json_t *kernel_support(void)
{
	char *script = path_of_part("driver/identify_kernel.sh");
	json_t *support = NULL;
	struct error ignored;
	char *word;

	if (!process_capture((const char *[]){ "sh", script, "--running", NULL }, true, &word,
			     &ignored))
		support = json_string(word);
	free(word);
	free(script);
	return support;
}

json_t *findings_of_kernel(void)
{
	char *hvo = read_first_line(HVO_SWITCH);
	const char *hvo_state = !hvo ? "absent" : strcmp(hvo, "0") ? "on" : "off";
	struct utsname system;
	json_t *findings;

	uname(&system);
	findings = json_pack("{s:o?, s:o?, s:s, s:b, s:o, s:n}", "release",
			     json_string(system.release), "support", kernel_support(), "hvo",
			     hvo_state, "gigantic_pages", !access(POOL_1G, F_OK), "driver",
			     driver_findings(), "hypervisor");
	add_hypervisor(findings);
	free(hvo);
	return findings;
}

static const json_t *of_driver(const json_t *kernel, const char *key)
{
	return json_object_get(json_object_get(kernel, "driver"), key);
}

/* HVO is advised only beside its hooks: without them it makes the machine slower. */
static const char *describe_hvo(const json_t *kernel)
{
	const json_t *enable_hvo = json_object_get(of_driver(kernel, "parameters"), "enable_hvo");
	bool hooked = text_is(of_driver(kernel, "features"), "hvo", "on");

	if (text_is(kernel, "hvo", "absent"))
		return "not in this kernel";
	if (text_is(kernel, "hvo", "on"))
		return hooked ? "on" : "on without the driver's hooks";
	if (!hooked)
		return "off";
	if (!enable_hvo)
		return "off; this driver is too old for enable_hvo, but \"sysctl vm.hugetlb_optimize_vmemmap=1\" turns it on";
	if (json_integer_value(enable_hvo))
		return "off; the sysctl vm.hugetlb_optimize_vmemmap was cleared after enable_hvo set it";
	return "off; the driver's enable_hvo=1 sets its sysctl for as long as the hooks are on";
}

int findings_judge_driver(const json_t *kernel, struct error *error)
{
	const json_t *features = of_driver(kernel, "features");
	bool hvo = text_is(kernel, "hvo", "on");
	bool hvo_wanted = hvo || number_of(of_driver(kernel, "parameters"), "enable_hvo");
	bool hooked = text_is(features, "hvo", "on");

	/* The hypercall must not hide the loss of the hooks from a machine that counts on them. */
	if (hvo_wanted ? hvo && hooked : text_is(features, "flush", "on"))
		return 0;
	if (!features)
		return error_status(error, STATUS_FOUND_FAULT, "the driver is not loaded%s",
				    hvo ? "; HVO is on without it" : "");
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
	if (text_is(kernel, "support", "unsupported"))
		printf(LABEL "none: this series is unsupported\n", "hugetlb hooks");
	else if (text_is(kernel, "support", "unchecked"))
		printf(LABEL "only after \"pvflush qualify\": this build is unchecked\n",
		       "hugetlb hooks");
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

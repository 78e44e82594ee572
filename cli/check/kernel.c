// SPDX-License-Identifier: GPL-2.0-only
#include <cpuid.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "cli/check/findings.h"
#include "shared/lib/file.h"
#include "shared/abi/knobs.h"
#include "shared/abi/pvflush_abi.h"

#define CPUID_1_ECX_HYPERVISOR (1U << 31)
#define SIGNATURE_SIZE	       12

static void read_signature(uint32_t leaf, char signature[static SIGNATURE_SIZE + 1])
{
	uint32_t highest, words[3];

	__cpuid(leaf, highest, words[0], words[1], words[2]);
	memcpy(signature, words, SIGNATURE_SIZE);
	signature[SIGNATURE_SIZE] = '\0';
}

static void add_hypervisor(json_t *findings)
{
	char signature[SIGNATURE_SIZE + 1];
	uint32_t eax, ebx, ecx, edx;
	bool offered = false;

	__cpuid(1, eax, ebx, ecx, edx);
	for (uint32_t leaf = PVFLUSH_CPUID_FIRST;
	     (ecx & CPUID_1_ECX_HYPERVISOR) && !offered && leaf <= PVFLUSH_CPUID_LAST;
	     leaf += PVFLUSH_CPUID_STRIDE) {
		read_signature(leaf, signature);
		if (leaf == PVFLUSH_CPUID_FIRST)
			json_object_set_new(findings, "hypervisor", json_string(signature));
		offered = !memcmp(signature, PVFLUSH_CPUID_SIGNATURE, SIGNATURE_SIZE);
	}
	json_object_set_new(findings, "hypercall_offered", json_boolean(offered));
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

static const char *hvo_state(void)
{
	char *value = read_first_line(HVO_SWITCH);
	const char *state = !value ? "absent" : strcmp(value, "0") ? "on" : "off";

	free(value);
	return state;
}

json_t *findings_of_kernel(void)
{
	struct utsname system;
	json_t *findings;

	uname(&system);
	findings = json_pack("{s:o?, s:s, s:b, s:o, s:n}", "release", json_string(system.release),
			     "hvo", hvo_state(), "gigantic_pages", !access(POOL_1G, F_OK), "driver",
			     driver_findings(), "hypervisor");
	add_hypervisor(findings);
	return findings;
}

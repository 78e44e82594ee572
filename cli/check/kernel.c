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
#include "shared/lib/kernel_version.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "shared/protocol/knobs.h"

#define CPUID_1_ECX_HYPERVISOR (1U << 31)

struct cpuid_leaf cpuid_read(uint32_t number)
{
	struct cpuid_leaf leaf;

	__cpuid(number, leaf.eax, leaf.ebx, leaf.ecx, leaf.edx);
	return leaf;
}

uint32_t cpuid_first_leaf_of(const char name[static 12])
{
	for (uint32_t base = PVFLUSH_CPUID_FIRST; base <= PVFLUSH_CPUID_LAST;
	     base += PVFLUSH_CPUID_STRIDE) {
		struct cpuid_leaf leaf = cpuid_read(base);
		uint32_t signature[] = { leaf.ebx, leaf.ecx, leaf.edx };

		if (!memcmp(signature, name, sizeof(signature)))
			return base;
	}
	return 0;
}

static void add_hypervisor(json_t *findings)
{
	uint32_t ours = 0, features;

	if (cpuid_read(1).ecx & CPUID_1_ECX_HYPERVISOR) {
		struct cpuid_leaf first = cpuid_read(PVFLUSH_CPUID_FIRST);
		uint32_t name[] = { first.ebx, first.ecx, first.edx, '\0' };

		json_object_set_new(findings, "hypervisor", json_string((char *)name));
		ours = cpuid_first_leaf_of(PVFLUSH_CPUID_SIGNATURE);
	}
	features = ours ? cpuid_read(ours + PVFLUSH_CPUID_INFO).ebx : 0;
	json_object_set_new(findings, "hypercall_offered", json_boolean(ours));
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

/* An object with a member for each file of the directory, and an object for each subdirectory. */
static json_t *directory_values(const char *directory)
{
	char *pattern = format_text("%s*", directory);
	json_t *values = json_object();
	glob_t found = { 0 };

	glob(pattern, GLOB_MARK, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++) {
		const char *path = found.gl_pathv[i], *name = path + strlen(directory);
		size_t length = strcspn(name, "/");

		json_object_setn_new(values, name, length,
				     name[length] ? directory_values(path) : file_value(path));
	}
	globfree(&found);
	free(pattern);
	return values;
}

static json_t *module_findings(const char *state, const char *parameters)
{
	json_t *module;

	if (access(state, F_OK))
		return json_null();

	module = directory_values(state);
	json_object_set_new(module, "parameters", directory_values(parameters));
	return module;
}

static json_t *pool_findings(const json_t *driver)
{
	static const long long sizes[] = { 2LL << 20, 1LL << 30 };
	const json_t *optimized = json_object_get(driver, "optimized");
	const json_t *zeroed = json_object_get(driver, "zeroed");
	json_t *pools = json_array();

	for (size_t i = 0; i < ARRAY_SIZE(sizes); i++) {
		char *name = format_text("hugepages-%lldkB", sizes[i] >> 10);
		char *path = format_text("/sys/kernel/mm/hugepages/%s/nr_hugepages", name);
		json_t *pages = file_value(path);

		if (pages)
			json_array_append_new(pools,
					      json_pack("{s:I, s:o, s:O?, s:O?}", "page_bytes",
							sizes[i], "pages", pages, "optimized",
							json_object_get(optimized, name), "zeroed",
							json_object_get(zeroed, name)));
		free(path);
		free(name);
	}
	return pools;
}

bool driver_refuses(const json_t *kernel, const char *feature)
{
	struct strings refused = { 0 };
	bool found;

	strings_split(&refused, text_of(json_object_get(kernel, "driver"), "refused"), " ");
	found = strings_contain(&refused, feature);
	strings_free(&refused);
	return found;
}

enum standing {
	STANDING_UNKNOWN, /* neither the driver nor its source is here to ask */
	STANDING_FAULTY, /* faulty.table lists its HVO as broken; this overrides the rest */
	STANDING_UNSUPPORTED, /* its series has no hugetlb hooks */
	STANDING_UNIDENTIFIED, /* its image cannot be read, so nothing is known of its code */
	STANDING_NEEDS_REVIEW, /* its code is new, and its series' hooks re-implement the kernel */
	STANDING_UNCHECKED, /* its code is new, and has yet to pass "pvflush qualify" */
	STANDING_QUALIFIED, /* the loaded driver knows that its code has passed */
	STANDING_CHECKED, /* reviewed.list has the fingerprint of its code */
};

static const char *const standing_names[] = {
	[STANDING_UNKNOWN] = NULL,
	[STANDING_FAULTY] = "faulty",
	[STANDING_UNSUPPORTED] = "unsupported",
	[STANDING_UNIDENTIFIED] = "unidentified",
	[STANDING_NEEDS_REVIEW] = "needs-review",
	[STANDING_UNCHECKED] = "unchecked",
	[STANDING_QUALIFIED] = "qualified",
	[STANDING_CHECKED] = "checked",
};

static enum standing standing_named(const char *name)
{
	for (enum standing standing = STANDING_FAULTY; standing <= STANDING_CHECKED; standing++)
		if (!strcmp(name, standing_names[standing]))
			return standing;
	return STANDING_UNKNOWN;
}

/* Unknown where the driver's source is not at hand, as in a guest that has the command alone. */
static enum standing standing_of_image(struct kernel_version version)
{
	char *script = path_of_part("driver/identify_kernel.sh");
	char *number = format_text("%u.%u.%u", version.major, version.minor, version.point);
	enum standing standing = STANDING_UNKNOWN;
	struct error ignored;
	char *identity;

	if (!process_capture((const char *[]){ "sh", script, "running", number, NULL }, true,
			     &identity, &ignored)) {
		*strchrnul(identity, ' ') = '\0';
		standing = standing_named(identity);
	}
	free(identity);
	free(number);
	free(script);
	return standing;
}

static enum standing running_kernel_standing(void)
{
	struct kernel_version version = kernel_version_running();
	enum standing from_driver;
	char *status;

	if (kernel_version_hvo_fault(version))
		return STANDING_FAULTY;

	status = read_first_line(DRIVER_STATE "kernel_status");
	from_driver = standing_named(status ?: "");
	free(status);
	/* A driver that has identified the kernel needs no image, and knows of a qualified= id. */
	if (from_driver > STANDING_UNIDENTIFIED)
		return from_driver;
	return standing_of_image(version) ?: from_driver;
}

int running_kernel_may_enable_hvo(struct error *error)
{
	switch (running_kernel_standing()) {
	case STANDING_CHECKED:
	case STANDING_QUALIFIED:
		return 0;
	case STANDING_FAULTY:
		return error_set(error, "HVO is broken in this kernel: %s",
				 kernel_version_hvo_fault(kernel_version_running()));
	case STANDING_UNSUPPORTED:
		return error_set(error, "HVO has not been checked on this series of Linux");
	case STANDING_NEEDS_REVIEW:
		return error_set(
			error,
			"HVO has not been checked on this kernel, whose code has not been reviewed");
	case STANDING_UNIDENTIFIED:
		return error_set(
			error,
			"HVO has not been checked on this kernel: its image cannot be read, or is not the one that is running");
	default:
		return error_set(
			error,
			"HVO has not been checked on this kernel; run \"pvflush qualify\", and load the driver as it says");
	}
}

/* The text that completes "qualifying ...", or NULL if pvflush-qualify.service is not at work on this. */
static json_t *state_of_qualifying(const char *release, const char *module)
{
	char *script = path_of_part("pvflush-qualify-installed");
	json_t *state = NULL;
	struct error ignored;
	char *text;

	if (!process_capture((const char *[]){ script, "state", release, module, NULL }, true,
			     &text, &ignored) &&
	    *text)
		state = json_string(text);
	free(text);
	free(script);
	return state;
}

static const char *read_hvo_state(void)
{
	char *value = read_first_line(HVO_SWITCH);
	bool is_off;

	if (!value)
		return "absent";
	is_off = !strcmp(value, "0");
	free(value);
	return is_off ? "off" : "on";
}

json_t *findings_of_kernel(void)
{
	enum standing standing = running_kernel_standing();
	json_t *driver = module_findings(DRIVER_STATE, DRIVER_PARAMETERS);
	json_t *host_module =
		module_findings(HOST_MODULE_STATE, "/sys/module/pvflush_host/parameters/");
	struct utsname system;
	json_t *findings;

	uname(&system);
	findings = json_pack(
		"{s:o?, s:s?, s:o?, s:s?, s:s, s:b, s:o, s:n}", "release",
		json_string(system.release), "support", standing_names[standing], "qualifying",
		standing == STANDING_UNCHECKED ? state_of_qualifying(system.release, "pvflush") :
						 NULL,
		"hvo_fault", kernel_version_hvo_fault(kernel_version_running()), "hvo",
		read_hvo_state(), "gigantic_pages", !access(POOL_1G, F_OK), "driver", driver,
		"hypervisor");
	add_hypervisor(findings);
	json_object_set_new(findings, "pools", pool_findings(driver));
	if (text_is(host_module, "kernel_status", "unchecked"))
		json_object_set_new(host_module, "qualifying",
				    state_of_qualifying(system.release, "pvflush_host"));
	json_object_set_new(findings, "host_module", host_module);
	return findings;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cc_platform.h>
#include <linux/elf.h>
#include <linux/log2.h>
#include <linux/mm_types.h>
#include <linux/module.h>
#include <linux/string.h>
#include <linux/utsname.h>
#include <linux/version.h>

#include <asm/cpufeature.h>

#include <generated/utsrelease.h>
#ifdef PVFLUSH_HAVE_UTS_VERSION
#include <generated/utsversion.h>
#else
#define UTS_VERSION "an unknown build"
#endif

#include "shared/kernel/symbols.h"
#include "core/support.h"

#define NOTE_GNU_BUILD_ID 3
#define BUILD_ID_MAX	  20

/* Kbuild sets these. modinfo then tells, before a reboot, whether the hugetlb hooks will start. */
MODULE_INFO(kernel_id, PVFLUSH_KERNEL_ID);
MODULE_INFO(kernel_status, PVFLUSH_KERNEL_STATUS);
MODULE_INFO(kernel_build_id, PVFLUSH_BUILD_ID);
MODULE_INFO(image_problem, PVFLUSH_IMAGE_PROBLEM);
MODULE_INFO(hvo_fault, PVFLUSH_HVO_FAULT);

/* In hexadecimal. If it is empty, @build_id_problem says why. */
static char running_build_id[2 * BUILD_ID_MAX + 1];
static struct reason build_id_problem = { "its notes have no build id" };

static bool force;
module_param_unsafe(force, bool, 0444);
MODULE_PARM_DESC(force, "Hook a kernel whose code is not known, at the risk of corrupting memory");

static bool qualified;

void support_add_pass(const char *id)
{
	if (*PVFLUSH_KERNEL_ID && sysfs_streq(id, PVFLUSH_KERNEL_ID))
		WRITE_ONCE(qualified, true);
}

const char *support_passed_id(void)
{
	return READ_ONCE(qualified) ? PVFLUSH_KERNEL_ID : "";
}

void support_init(void)
{
	unsigned long next, end;

	if (symbol_find("__start_notes", &next, &build_id_problem) ||
	    symbol_find("__stop_notes", &end, &build_id_problem))
		return;

	while (next + sizeof(struct elf64_note) <= end) {
		const struct elf64_note *note = (const void *)next;
		const char *name = (const void *)(note + 1);
		const char *value = name + ALIGN(note->n_namesz, 4);

		next = (unsigned long)value + ALIGN(note->n_descsz, 4);
		if (next <= end && note->n_type == NOTE_GNU_BUILD_ID && !strcmp(name, "GNU") &&
		    note->n_descsz <= BUILD_ID_MAX) {
			sprintf(running_build_id, "%*phN", (int)note->n_descsz, value);
			return;
		}
	}
}

int support_check_kernel(struct reason *why)
{
	/* The host of such a guest is not trusted to flush, and cannot read an encrypted batch. */
	if (cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT))
		return refuse(why, -EOPNOTSUPP, "this is a confidential guest (SEV or TDX)");

	/* Where no one has read the series' source, only BTF can vouch for a prototype. */
	if (!IS_ENABLED(CONFIG_DEBUG_INFO_BTF) && !IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP,
			      "the kernel is built without CONFIG_DEBUG_INFO_BTF");
	return 0;
}

int support_check_ipi_flushes(struct reason *why)
{
#ifdef X86_FEATURE_INVLPGB
	if (cpu_feature_enabled(X86_FEATURE_INVLPGB))
		return refuse(why, -EOPNOTSUPP,
			      "the kernel flushes with INVLPGB, and sends no IPIs");
#endif
	return 0;
}

/*
 * The build judged the kernel whose headers and image it had, and another kernel may be running. The module
 * loader lets that pass: with MODVERSIONS it does not compare the release, and Debian may ship an
 * update under the same release.
 */
static bool is_built_for_running_release(void)
{
	return !strcmp(init_utsname()->release, UTS_RELEASE);
}

static bool was_built_as(const char *status)
{
	return !strcmp(PVFLUSH_KERNEL_STATUS, status);
}

/* Whether PVFLUSH_KERNEL_STATUS is about the running kernel. */
static int check_identity(struct reason *why)
{
	if (!is_built_for_running_release() || strcmp(init_utsname()->version, UTS_VERSION) != 0)
		return refuse(why, -EOPNOTSUPP, "the driver was built for another kernel: %s %s",
			      UTS_RELEASE, UTS_VERSION);
	/* These two go by the version alone. */
	if (was_built_as("faulty") || was_built_as("unsupported"))
		return 0;

	if (!*PVFLUSH_BUILD_ID || !*running_build_id)
		return refuse(why, -EOPNOTSUPP, "the kernel is unidentified: %.130s",
			      *PVFLUSH_BUILD_ID ? build_id_problem.text : PVFLUSH_IMAGE_PROBLEM);
	if (strcmp(running_build_id, PVFLUSH_BUILD_ID) != 0)
		return refuse(why, -EOPNOTSUPP,
			      "the driver was built for another kernel, with the build id %s",
			      PVFLUSH_BUILD_ID);
	return 0;
}

const char *support_kernel_status(void)
{
	struct reason ignored;

	if (check_identity(&ignored))
		return "unidentified";
	if (READ_ONCE(qualified) && was_built_as("unchecked"))
		return "qualified";
	return PVFLUSH_KERNEL_STATUS;
}

static int check_not_faulty(struct reason *why)
{
	if (*PVFLUSH_HVO_FAULT)
		return refuse(why, -EOPNOTSUPP, "HVO is broken in this kernel: %s",
			      PVFLUSH_HVO_FAULT);
	return 0;
}

static int check_code(bool pass_is_enough, struct reason *why)
{
	int error = check_identity(why) ?: check_not_faulty(why);

	if (error || was_built_as("checked"))
		return error;
	if (!pass_is_enough || was_built_as("needs-review"))
		return refuse(
			why, -EOPNOTSUPP,
			"this kernel's code has not been reviewed, which only force=1 overrides");
	if (strcmp(support_kernel_status(), "qualified") != 0)
		return refuse(why, -EOPNOTSUPP,
			      "this kernel's code is unchecked; run: pvflush qualify %s",
			      UTS_RELEASE);
	return 0;
}

/* force=1 waives only check_code(). Prototypes and layouts must match even then. */
static int check_code_unless_forced(bool pass_is_enough, struct reason *why)
{
	int error = support_check_kernel(why);

	return error || force ? error : check_code(pass_is_enough, why);
}

int support_check_reviewed(struct reason *why)
{
	if (!IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP,
			      "the driver is built without its support for Linux %d.%d",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);
	return check_code_unless_forced(false, why);
}

int support_check_hugetlb(struct reason *why)
{
	if (!IS_ENABLED(CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP) ||
	    !is_power_of_2(sizeof(struct page)))
		return refuse(why, -EOPNOTSUPP, "the kernel is built without HVO");
	if (!IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP, "the driver has no hugetlb hooks for Linux %d.%d",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);
	return check_not_faulty(why) ?: check_code_unless_forced(true, why);
}

int support_check_enable_hvo(struct reason *why)
{
	/* force=1 runs the hooks on another release, which faulty.table was never asked about. */
	if (!is_built_for_running_release())
		return refuse(
			why, -EOPNOTSUPP,
			"the driver was built for %s, and cannot tell if this kernel's HVO is broken",
			UTS_RELEASE);
	return check_not_faulty(why);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cc_platform.h>
#include <linux/log2.h>
#include <linux/mm_types.h>
#include <linux/module.h>
#include <linux/sysfs.h>
#include <linux/utsname.h>
#include <linux/version.h>

#include <asm/cpufeature.h>

#include <generated/utsrelease.h>
#ifdef PVFLUSH_HAVE_UTS_VERSION
#include <generated/utsversion.h>
#else
#define UTS_VERSION "an unknown build"
#endif

#include "core/support.h"

/* Kbuild sets these. modinfo then tells, before a reboot, whether the hugetlb hooks will start. */
MODULE_INFO(kernel_id, PVFLUSH_KERNEL_ID);
MODULE_INFO(kernel_status, PVFLUSH_KERNEL_STATUS);
MODULE_INFO(hvo_fault, PVFLUSH_HVO_FAULT);

static bool force;
module_param_unsafe(force, bool, 0444);
MODULE_PARM_DESC(force, "Hook hugetlb on an unchecked kernel, at the risk of corrupting memory");

static bool qualified;

/* modprobe.d may list the ids of several kernels, so one that is not ours is no error. */
static int add_qualified(const char *id, const struct kernel_param *param)
{
	if (*id && !strcmp(id, PVFLUSH_KERNEL_ID))
		qualified = true;
	return 0;
}

static int get_qualified(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", qualified ? PVFLUSH_KERNEL_ID : "");
}

static const struct kernel_param_ops qualified_ops = { .set = add_qualified, .get = get_qualified };

module_param_cb(qualified, &qualified_ops, NULL, 0444);
MODULE_PARM_DESC(qualified, "The id of a kernel that passed \"pvflush qualify\"; repeatable");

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
 * The build judged the kernel whose headers it had, and another kernel may be running. The module
 * loader lets that pass: with MODVERSIONS it does not compare the release, and Debian may ship an
 * update under the same release.
 */
static bool is_built_for_running_release(void)
{
	return !strcmp(init_utsname()->release, UTS_RELEASE);
}

static bool is_built_for_running_kernel(void)
{
	return is_built_for_running_release() && !strcmp(init_utsname()->version, UTS_VERSION);
}

const char *support_kernel_status(void)
{
	if (!is_built_for_running_kernel())
		return "unchecked";
	if (qualified && !strcmp(PVFLUSH_KERNEL_STATUS, "unchecked"))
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

static int check_build(struct reason *why)
{
	if (!is_built_for_running_kernel())
		return refuse(why, -EOPNOTSUPP, "the driver was built for another kernel: %s %s",
			      UTS_RELEASE, UTS_VERSION);
	if (!strcmp(support_kernel_status(), "unchecked"))
		return refuse(why, -EOPNOTSUPP,
			      "this build of Linux %d.%d.%d is unchecked; run: pvflush qualify %s",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL, LINUX_VERSION_SUBLEVEL,
			      UTS_RELEASE);
	return check_not_faulty(why);
}

int support_check_series(struct reason *why)
{
	if (!IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP,
			      "the driver is built without its support for Linux %d.%d",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);

	/* force=1 waives only check_build(). Prototypes and layouts must match even then. */
	if (force)
		return support_check_kernel(why);
	return support_check_kernel(why) ?: check_build(why);
}

int support_check_hugetlb(struct reason *why)
{
	if (!IS_ENABLED(CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP) ||
	    !is_power_of_2(sizeof(struct page)))
		return refuse(why, -EOPNOTSUPP, "the kernel is built without HVO");
	if (!IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP, "the driver has no hugetlb hooks for Linux %d.%d",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);
	return check_not_faulty(why) ?: support_check_series(why);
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

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cc_platform.h>
#include <linux/log2.h>
#include <linux/mm_types.h>
#include <linux/module.h>
#include <linux/sysfs.h>
#include <linux/utsname.h>
#include <linux/version.h>

#include <generated/utsrelease.h>
#ifdef PVFLUSH_HAVE_UTS_VERSION
#include <generated/utsversion.h>
#else
#define UTS_VERSION "an unknown build"
#endif

#include "hugetlb/layouts.h"
#include "core/support.h"

#define IS_SERIES(major, minor) \
	(LINUX_VERSION_MAJOR == (major) && LINUX_VERSION_PATCHLEVEL == (minor))

/* From Kbuild. With these, modinfo tells before a reboot whether the hooks will be on. */
MODULE_INFO(kernel_id, PVFLUSH_KERNEL_ID);
MODULE_INFO(kernel_status, PVFLUSH_KERNEL_STATUS);

static bool force;
module_param_unsafe(force, bool, 0444);
MODULE_PARM_DESC(force, "Hook hugetlb on an unchecked kernel, at the risk of corrupting memory");

static bool qualified;

/* Ids of other kernels are no error, so that modprobe.d can hold a line for each. */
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
	/* Such a guest does not trust its host to flush, and cannot show it a batch. */
	if (cc_platform_has(CC_ATTR_GUEST_MEM_ENCRYPT))
		return refuse(why, -EOPNOTSUPP, "this is a confidential guest (SEV or TDX)");

	if (!IS_SERIES(6, 1) && !IS_SERIES(6, 12))
		return refuse(why, -EOPNOTSUPP, "Linux %d.%d is not supported, only 6.1 and 6.12",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);
	return 0;
}

static int check_release(struct reason *why)
{
	const struct new_utsname *running = init_utsname();

	/*
	 * What the build found out holds for one kernel. Another can load the module all the same:
	 * with MODVERSIONS the release is not compared, and Debian may reuse it for an update.
	 */
	if (strcmp(running->release, UTS_RELEASE) != 0 ||
	    strcmp(running->version, UTS_VERSION) != 0)
		return refuse(why, -EOPNOTSUPP, "the driver was built for another kernel: %s %s",
			      UTS_RELEASE, UTS_VERSION);

	if (!strcmp(PVFLUSH_KERNEL_STATUS, "unchecked") && !qualified)
		return refuse(why, -EOPNOTSUPP,
			      "this build of Linux %d.%d.%d is unchecked; run: pvflush qualify %s",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL, LINUX_VERSION_SUBLEVEL,
			      UTS_RELEASE);
	return 0;
}

int support_check_hugetlb(struct reason *why)
{
	int error = support_check_kernel(why);

	if (error)
		return error;

	if (!IS_ENABLED(CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP) ||
	    !is_power_of_2(sizeof(struct page)))
		return refuse(why, -EOPNOTSUPP, "the kernel is built without HVO");

	/* Force takes a risk. A layout that differs is a certainty, so it does not pass that. */
	error = force ? 0 : check_release(why);
	return error ?: layouts_check(why);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cc_platform.h>
#include <linux/log2.h>
#include <linux/mm_types.h>
#include <linux/string.h>
#include <linux/version.h>

#include <asm/cpufeature.h>

#include <generated/utsrelease.h>

#include "shared/kernel/standing.h"
#include "core/support.h"

/* Kbuild sets it from faulty.table. */
MODULE_INFO(hvo_fault, PVFLUSH_HVO_FAULT);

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

static int check_not_faulty(struct reason *why)
{
	if (*PVFLUSH_HVO_FAULT)
		return refuse(why, -EOPNOTSUPP, "HVO is broken in this kernel: %s",
			      PVFLUSH_HVO_FAULT);
	return 0;
}

static int check_code_unless_forced(enum standing_need need, struct reason *why)
{
	int error = support_check_kernel(why);

	if (error || standing_is_forced())
		return error;
	return strcmp(standing_name(), "faulty") ? standing_check(need, why) :
						   check_not_faulty(why);
}

int support_check_reviewed(struct reason *why)
{
	if (!IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP,
			      "the driver is built without its support for Linux %d.%d",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);
	return check_code_unless_forced(STANDING_REVIEWED, why);
}

int support_check_hugetlb(struct reason *why)
{
	if (!IS_ENABLED(CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP) ||
	    !is_power_of_2(sizeof(struct page)))
		return refuse(why, -EOPNOTSUPP, "the kernel is built without HVO");
	if (!IS_ENABLED(PVFLUSH_HUGETLB))
		return refuse(why, -EOPNOTSUPP, "the driver has no hugetlb hooks for Linux %d.%d",
			      LINUX_VERSION_MAJOR, LINUX_VERSION_PATCHLEVEL);
	return check_not_faulty(why) ?: check_code_unless_forced(STANDING_PASSED, why);
}

int support_check_enable_hvo(struct reason *why)
{
	/* force=1 runs the hooks on another release, which faulty.table was never asked about. */
	if (!standing_is_for_running_release())
		return refuse(
			why, -EOPNOTSUPP,
			"the driver was built for %s, and cannot tell if this kernel's HVO is broken",
			UTS_RELEASE);
	return check_not_faulty(why);
}

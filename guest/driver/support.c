// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cc_platform.h>
#include <linux/log2.h>
#include <linux/mm_types.h>
#include <linux/version.h>

#include "support.h"

#define IS_SERIES(major, minor) \
	(LINUX_VERSION_MAJOR == (major) && LINUX_VERSION_PATCHLEVEL == (minor))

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

int support_check_hugetlb(struct reason *why)
{
	int error = support_check_kernel(why);

	if (error)
		return error;

	if (!IS_ENABLED(CONFIG_HUGETLB_PAGE_OPTIMIZE_VMEMMAP) ||
	    !is_power_of_2(sizeof(struct page)))
		return refuse(why, -EOPNOTSUPP, "the kernel is built without HVO");
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Populates a 1 GiB page just before it is zeroed: when a task first touches the page, and with
 * init_on_alloc also when the pool gets it. A page that is not about to be written stays unbacked.
 */
#include <linux/mm.h>

#include "backing/backing.h"
#include "hugetlb/batching.h"
#include "hugetlb/zero/clear.h"
#include "hugetlb/zero/fault.h"

/* The 1 GiB pages of the first 64 TiB. Pages above that are populated every time. */
#define TRACKED_PAGES (1UL << 16)

/* The pages that have been populated. This only saves the host a second walk, so it may be wrong. */
static DECLARE_BITMAP(populated, TRACKED_PAGES);

static bool enabled;

int populate_extents(const struct pvflush_extent *extents, size_t count)
{
	if (!READ_ONCE(enabled))
		return -ENODEV;
	return backing_submit(PVFLUSH_OP_POPULATE, extents, count, true);
}

void populate_forget(phys_addr_t address)
{
	if (address >> PUD_SHIFT < TRACKED_PAGES)
		clear_bit(address >> PUD_SHIFT, populated);
}

/* A failure needs no handling: the zeroing then faults the memory in. */
static void before_zeroing(unsigned long pfn)
{
	struct pvflush_extent extent = { PFN_PHYS(pfn), PUD_SIZE };
	unsigned long index = pfn / GIGANTIC_PAGES;
	bool tracked = index < TRACKED_PAGES;

	if (tracked && test_bit(index, populated))
		return;
	if (!populate_extents(&extent, 1) && tracked)
		set_bit(index, populated);
}

int populate_start(struct reason *why)
{
	int error = backing_require(PVFLUSH_FEATURE_POPULATE, "populate", why);

	error = error ?: batching_bind(why);
	error = error ?: fault_hook_get(why);
	if (error)
		return error;

	WRITE_ONCE(enabled, true);
	clear_watch(before_zeroing);
	return 0;
}

void populate_stop(void)
{
	WRITE_ONCE(enabled, false);
	clear_watch(NULL);
	fault_hook_put();
}

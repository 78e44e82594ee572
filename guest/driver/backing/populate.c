// SPDX-License-Identifier: GPL-2.0-only
/*
 * Populates a 1 GiB page just before the kernel zeroes it, which it does when a task first
 * touches the page, and with init_on_alloc also when the pool gets it. A page that is not about
 * to be written stays unbacked.
 */
#include <linux/mm.h>

#include "backing/backing.h"
#include "shared/kernel/hooks.h"
#include "hugetlb/batching.h"
#include "hugetlb/zero/clear.h"
#include "hugetlb/zero/fault.h"

struct compact_control;

/* The 1 GiB pages of the first 64 TiB. Pages above that are populated every time. */
#define TRACKED_PAGES (1UL << 16)

/* The pages that have been populated. This only saves the host a second walk, so it may be wrong. */
static DECLARE_BITMAP(populated, TRACKED_PAGES);

static struct hook_set *installed;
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
static void before_zeroing(unsigned long pfn, unsigned long pages)
{
	struct pvflush_extent extent = { PFN_PHYS(pfn), PUD_SIZE };
	unsigned long index = pfn / GIGANTIC_PAGES;
	bool tracked = index < TRACKED_PAGES;

	if (pages != GIGANTIC_PAGES || !IS_ALIGNED(pfn, GIGANTIC_PAGES))
		return;
	if (tracked && test_bit(index, populated))
		return;
	if (!populate_extents(&extent, 1) && tracked)
		set_bit(index, populated);
}

/*
 * The last step of alloc_contig_range(), when the range is isolated and known to be free. At its
 * start the range is one candidate of many, and most of those may fail.
 */
DEFINE_HOOK(unsigned long, isolate_freepages_range,
	    (struct compact_control * control, unsigned long start_pfn, unsigned long end_pfn),
	    (control, start_pfn, end_pfn))
{
	if (want_init_on_alloc(0) && !want_init_on_free())
		before_zeroing(start_pfn, end_pfn - start_pfn);
	return call_original(isolate_freepages_range)(control, start_pfn, end_pfn);
}

static const struct hook hooks[] = { HOOK(isolate_freepages_range), {} };

int populate_start(struct reason *why)
{
	int error = backing_require(PVFLUSH_FEATURE_POPULATE, "populate", why);

	error = error ?: batching_bind(why);
	error = error ?: fault_hook_get(why);
	if (error)
		return error;

	error = hooks_install(HOOK_TABLES(hooks), &installed, why);
	if (error) {
		fault_hook_put();
		return error;
	}
	WRITE_ONCE(enabled, true);
	clear_watch(before_zeroing);
	return 0;
}

void populate_stop(void)
{
	WRITE_ONCE(enabled, false);
	clear_watch(NULL);
	hooks_remove(installed);
	fault_hook_put();
}

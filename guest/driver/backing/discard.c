// SPDX-License-Identifier: GPL-2.0-only
/*
 * Gives huge pages that leave the pool back to the host. Nothing here may be put off: once the
 * page allocator has a page, a discard would destroy its next owner's data.
 */
#include <linux/mm.h>

#include "backing/backing.h"
#include "core/support.h"
#include "hugetlb/batching.h"
#include "shared/kernel/hooks.h"

/* These lie on the stack, which may be an interrupt's: an interrupt can free a surplus page. */
#define MAX_EXTENTS 32

/* Extends @extent if the range adjoins it. Pages can follow each other upwards or downwards. */
static bool join(struct pvflush_extent *extent, u64 address, u64 length)
{
	if (address + length == extent->address)
		extent->address = address;
	else if (address != extent->address + extent->length)
		return false;

	extent->length += length;
	return true;
}

static void discard_run(const struct folio_run *run, bool may_sleep)
{
	struct pvflush_extent extents[MAX_EXTENTS];
	u64 length = huge_page_size(run->h);
	struct folio *folio;
	size_t count = 0;

	/* Errors are ignored: a failed discard is counted, and only means that the host keeps the memory. */
	for_each_run_folio(folio, run) {
		u64 address = PFN_PHYS(folio_pfn(folio));

		populate_forget(address);
		if (count && join(&extents[count - 1], address, length))
			continue;
		if (count == MAX_EXTENTS) {
			backing_submit(PVFLUSH_OP_DISCARD, extents, count, may_sleep);
			count = 0;
		}
		extents[count++] = (struct pvflush_extent){ address, length };
	}
	backing_submit(PVFLUSH_OP_DISCARD, extents, count, may_sleep);
}

int discard_start(struct reason *why)
{
	int error = backing_require(PVFLUSH_FEATURE_DISCARD, "discard (see --reclaim)", why);

	/* Discarding a page that is in use again would destroy data, and qualify does not test it. */
	error = error ?: support_check_reviewed(why);
	error = error ?: hvo_require_batching(why);
	if (error)
		return error;
	if (want_init_on_free())
		return refuse(why, -EOPNOTSUPP, "init_on_free would touch every page again");

	pool_exit_watch(discard_run);
	return 0;
}

void discard_stop(void)
{
	pool_exit_watch(NULL);
	hooks_wait_for_wrappers();
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux 6.12 and later can optimise or restore a whole list of huge pages for one flush, but do so
 * only for resizes and demotions. The hooks of this folder bring surplus pages to the same
 * functions. All remapping stays the kernel's.
 *
 * Nothing here asks for the kernel's version. The one difference that matters is found at run time:
 * whether the tails of an optimised page are aliases of its head. Such a kernel has a static key,
 * and waits for an RCU grace period before each remapping.
 */
#include "hugetlb/deferred_free.h"
#include "hugetlb/hold.h"
#include "hugetlb/lists/free.h"
#include "hugetlb/lists/grace_period.h"
#include "hugetlb/lists/grow.h"
#include "hugetlb/lists/optimize.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"

static int start(struct reason *why)
{
	return lists_optimize_bind(why) ?: lists_free_bind(why) ?: grace_period_start(why);
}

static const struct layout layouts[] = { OFFSET_OF(hstate, surplus_huge_pages_node), {} };

const struct hugetlb_ops folder_ops = {
	.hooks = HOOK_TABLES(lists_optimize_hooks, lists_free_hooks, surplus_hooks,
			     deferred_free_hooks, hold_hooks),
	.layouts = layouts,
	/* A kernel that has the first of these makes the second a mere jump to it. */
	.flushers = { "__hugetlb_vmemmap_optimize_folios", "hugetlb_vmemmap_optimize_folios",
		      "hugetlb_vmemmap_restore_folios" },

	.start = start,
	.stop = grace_period_stop,
	.start_workers = lists_grow_start,
	.stop_workers = lists_grow_stop,

	.alloc_for_pool = lists_alloc_for_pool,
	.alloc_surplus = lists_alloc_surplus,
	.optimize = lists_optimize,
	.give_to_pool = lists_give_to_pool,
	.free = lists_free,
};

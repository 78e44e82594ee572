// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux 6.12 has the list functions of folio_lists.h, and the static key of vmemmap.h. Every
 * remapping also waits for an RCU grace period.
 */
#include <linux/rcupdate.h>

#include "core/stats.h"
#include "hugetlb/lists/optimize.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/hold.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"
#include "hugetlb/linux_6_1/vmemmap.h"
#include "hugetlb/linux_6_1/vmemmap_pages.h"

/* Exported, but declared in a header that is private to RCU. */
void rcu_expedite_gp(void);
void rcu_unexpedite_gp(void);

DEFINE_KERNEL_CALL(void, memmap_pages_add, (long delta));

/* Two pages would already take two grace periods. */
const unsigned int series_short_list = 1;

/*
 * An ordinary grace period takes longer than the rest of a small batch. An expedited one gives
 * the same guarantee and leaves idle CPUs alone. rcupdate.rcu_normal=1 overrides the request.
 */
void series_begin_remap(struct hstate *h, unsigned int pages)
{
	vmemmap_hold_key();
	if (pages <= batch_limit(h))
		rcu_expedite_gp();
}

void series_end_remap(struct hstate *h, unsigned int pages)
{
	if (pages <= batch_limit(h))
		rcu_unexpedite_gp();
}

/* The kernel frees its old vmemmap page by page, where blocks would do. */
DEFINE_HOOK(void, free_vmemmap_page_list, (struct list_head * pages), (pages))
{
	struct list_head *link = pages;

	if (!hvo_is_batching()) {
		call_original(free_vmemmap_page_list)(pages);
		return;
	}

	/* Its list has the last page first, so turn it round. */
	do {
		swap(link->next, link->prev);
		link = link->prev;
	} while (link != pages);
	vmemmap_pages_free(pages);
}

void series_free_boot_vmemmap(struct page *page)
{
	LIST_HEAD(alone);

	/* The list that it was on is being abandoned. */
	list_add(&page->lru, &alone);
	call_original(free_vmemmap_page_list)(&alone);
}

void series_count_vmemmap(long pages)
{
	kernel_call(memmap_pages_add)(pages);
}

/*
 * The driver restores pages for as long as their node has memory free, which is quicker than the
 * kernel's way. The kernel then does the rest, with reclaim and other nodes, and sorts the list.
 */
DEFINE_HOOK(long, hugetlb_vmemmap_restore_folios,
	    (struct hstate * h, struct list_head *folios, struct list_head *done),
	    (h, folios, done))
{
	struct census census = hvo_is_batching() ? take_census(folios) : (struct census){ 0 };
	struct folio_run run = { h, list_first_entry(folios, struct folio, lru), census.total };
	long rest;

	if (!census.optimized)
		return call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);

	series_begin_remap(h, census.optimized);
	/*
	 * page_ref_add_unless() tests and then writes, under RCU. One that began while these pages
	 * had references must be over before their tails are remapped.
	 */
	synchronize_rcu();
	vmemmap_restore(&run, false);
	rest = call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);
	series_end_remap(h, census.optimized);

	if (rest < 0) {
		stat_add(STAT_RESTORE_NO_MEMORY, 1);
		return rest;
	}
	stat_batch(BATCH_RESTORE, huge_page_order(h), rest);
	return census.optimized;
}

int series_bind(struct reason *why)
{
	static const struct symbol count = KERNEL_FUNCTION(memmap_pages_add);

	return symbols_bind(&count, 1, why) ?: vmemmap_bind(why) ?: folio_lists_bind(why);
}

void series_stop(void)
{
	vmemmap_drop_key();
}

void series_prepare(void)
{
	vmemmap_hold_key();
}

static const struct hook hooks[] = {
	HOOK(free_vmemmap_page_list),
	HOOK(hugetlb_vmemmap_restore_folios),
	{},
};

static const struct layout layouts[] = { OFFSET_OF(page, compound_head), {} };

const struct series series = {
	.hooks = HOOK_TABLES(hooks, folio_list_hooks, surplus_hooks, free_worker_hooks, hold_hooks),
	.layouts = layouts,
	.flushers = { "hugetlb_vmemmap_optimize_folios", "hugetlb_vmemmap_restore_folios" },
	.searches_apart_from = KERNEL_VERSION(6, 12, 121),
};

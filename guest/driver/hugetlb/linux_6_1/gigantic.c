// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hugetlb.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>

#include "shared/kernel/hooks.h"
#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/linux_6_1/gigantic.h"
#include "hugetlb/linux_6_1/release.h"

/*
 * The page allocator takes nothing above order 10. Even that is too much: it looks at the type
 * of the first pageblock alone, while the second may be isolated.
 */
#define BLOCK_ORDER pageblock_order
#define BLOCK_PAGES pageblock_nr_pages

static struct hook_set *installed;
static bool enabled;

/* Freeing */

/* If this succeeds, no one else holds a reference to any part of the page, or can take one. */
static bool take_over(struct hstate *h, struct page *head)
{
	return release_from_hugetlb(h, head) && page_ref_freeze(head, 1);
}

/* Makes plain pages of a block, and returns the union of their flags. */
static unsigned long detach_block(struct page *block)
{
	unsigned long flags = 0;

	for (struct page *page = block; page < block + BLOCK_PAGES; page++) {
		flags |= page->flags;
		page->mapping = NULL;
		clear_compound_head(page);
	}
	return flags;
}

/* Atomically, so that a poison flag that is being set is not lost. */
static void clear_leftover_flags(struct page *block)
{
	for (struct page *page = block; page < block + BLOCK_PAGES; page++)
		set_mask_bits(&page->flags, LEFTOVER_FLAGS, 0);
}

static void free_frozen(struct page *page, unsigned int order)
{
	/* A release: whoever takes a speculative reference finds a plain page. */
	page_ref_unfreeze(page, 1);
	__free_pages(page, order);
}

static void free_block(struct page *block, unsigned long flags)
{
	if (flags & LEFTOVER_FLAGS)
		clear_leftover_flags(block);

	if (!(flags & __PG_HWPOISON)) {
		free_frozen(block, BLOCK_ORDER);
		return;
	}

	/*
	 * Poison has struck since take_over(). The allocator sets aside only single poisoned pages.
	 */
	for (struct page *page = block; page < block + BLOCK_PAGES; page++)
		free_frozen(page, 0);
}

/* By clearing the first tail's mapping, detach_block() clears compound_pincount and compound_nr. */
static_assert(offsetof(struct page, compound_pincount) == offsetof(struct page, mapping) &&
	      offsetofend(struct page, compound_nr) == offsetofend(struct page, mapping));

static void free_head_block(struct page *head)
{
	unsigned long flags;

	atomic_set(compound_mapcount_ptr(head), 0);
	set_compound_order(head, 0);
	flags = detach_block(head);
	__ClearPageHead(head);
	free_block(head, flags);
}

bool gigantic_free(struct hstate *h, struct page *head, bool may_sleep)
{
	/* Pairs with gigantic_start(). The tails of an optimised page are read-only. */
	if (!smp_load_acquire(&enabled) || !hstate_is_gigantic(h) || HPageVmemmapOptimized(head))
		return false;

	if (!take_over(h, head)) {
		stat_add(STAT_GIGANTIC_PIECEMEAL, 1);
		return false;
	}

	/* The head goes last: until then, a tail leads a PFN walker to a page that is frozen. */
	for (unsigned long first = BLOCK_PAGES; first < pages_per_huge_page(h);
	     first += BLOCK_PAGES) {
		free_block(head + first, detach_block(head + first));
		if (may_sleep)
			cond_resched();
	}
	free_head_block(head);
	stat_add(STAT_GIGANTIC_FREES, 1);
	return true;
}

/*
 * Allocating. The kernel first looks at every struct page of each candidate range, with
 * interrupts off. This search accepts the same ranges in the same order, but steps over free
 * blocks. The allocation itself is the kernel's.
 */

/*
 * How many pages from @pfn on are known to be usable. The zone's lock keeps a free block's order.
 */
static unsigned long usable_pages_at(const struct zone *zone, unsigned long pfn)
{
	struct page *page = pfn_to_online_page(pfn);

	if (!page || page_zone(page) != zone)
		return 0;
	if (PageBuddy(page))
		return 1UL << page_private(page);
	return !PageReserved(page) && !PageHuge(page);
}

static bool is_worth_trying(struct zone *zone, unsigned long first)
{
	unsigned long irq_flags, step = 1;

	spin_lock_irqsave(&zone->lock, irq_flags);
	for (unsigned long pfn = first; step && pfn < first + GIGANTIC_PAGES; pfn += step)
		step = usable_pages_at(zone, pfn);
	spin_unlock_irqrestore(&zone->lock, irq_flags);
	return step;
}

static struct page *allocate_in(struct zone *zone, gfp_t gfp)
{
	for (unsigned long first = ALIGN(zone->zone_start_pfn, GIGANTIC_PAGES);
	     first + GIGANTIC_PAGES <= zone_end_pfn(zone); first += GIGANTIC_PAGES) {
		if (is_worth_trying(zone, first) &&
		    !alloc_contig_range(first, first + GIGANTIC_PAGES, MIGRATE_MOVABLE, gfp))
			return pfn_to_page(first);
		cond_resched();
	}
	return NULL;
}

DEFINE_HOOK(struct page *, alloc_contig_pages,
	    (unsigned long pages, gfp_t gfp, int nid, nodemask_t *nodes), (pages, gfp, nid, nodes))
{
	struct page *page = NULL;

	/* The pool asks one node at a time, whose list of zones is simply from high to low. */
	if (pages != GIGANTIC_PAGES || !(gfp & __GFP_THISNODE) || nid == NUMA_NO_NODE ||
	    (nodes && !node_isset(nid, *nodes)))
		return call_original(alloc_contig_pages)(pages, gfp, nid, nodes);

	for (int index = gfp_zone(gfp); !page && index >= 0; index--) {
		struct zone *zone = &NODE_DATA(nid)->node_zones[index];

		if (populated_zone(zone))
			page = allocate_in(zone, gfp);
	}
	return page;
}

static const struct hook hooks[] = { HOOK(alloc_contig_pages), {} };

int gigantic_start(struct reason *why)
{
	int error;

	if (!gigantic_page_runtime_supported())
		return refuse(why, -EOPNOTSUPP, "the kernel is built never to free 1 GiB pages");

	error = hooks_install(HOOK_TABLES(hooks), &installed, why);
	/* Pairs with gigantic_free(). */
	smp_store_release(&enabled, !error);
	return error;
}

void gigantic_stop(void)
{
	/* A gigantic_free() that has begun may go on: hvo_stop() waits for its wrapper. */
	WRITE_ONCE(enabled, false);
	hooks_remove(installed);
}

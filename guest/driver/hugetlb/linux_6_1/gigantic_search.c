// SPDX-License-Identifier: GPL-2.0-only
/*
 * To allocate a 1 GiB page the kernel first looks at every struct page of each candidate range,
 * with interrupts off. This search accepts the same ranges in the same order, but steps over
 * free blocks. The allocation itself is the kernel's.
 */
#include <linux/hugetlb.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>

#include "hugetlb/linux_6_1/gigantic.h"
#include "core/hooks.h"

static struct hook_set *installed;

/* How many pages from @pfn on are no obstacle. The zone's lock keeps a free block's order true. */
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

static struct hook hooks[] = { HOOK(alloc_contig_pages) };

int gigantic_search_start(struct reason *why)
{
	return hooks_install(hooks, ARRAY_SIZE(hooks), &installed, why);
}

void gigantic_search_stop(void)
{
	hooks_remove(installed);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rwsem.h>

#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/lists/grace_period.h"
#include "hugetlb/lists/optimize.h"
#include "hugetlb/static_key.h"
#include "hugetlb/surplus.h"

DEFINE_KERNEL_CALL(void, free_huge_folio, (struct folio * folio));

/*
 * A PMD's split must be flushed before any of its PTEs changes: a CPU that holds a 2 MiB and a 4
 * KiB translation that disagree may raise a machine check. The kernel's list function flushes only
 * after all its splits, and meanwhile its one-page function would take those splits for complete.
 * So a list that splits holds this lock for writing, and the one-page function holds it for
 * reading. A list that splits nothing needs no lock, because the list function flushes before it
 * remaps.
 */
static DECLARE_RWSEM(splits_lock);

static void optimize_together(struct hstate *h, struct list_head *folios);
static void optimize_one_by_one(struct hstate *h, struct list_head *folios);

DEFINE_HOOK(void, hugetlb_vmemmap_optimize_folios, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	if (hvo_is_batching())
		lists_optimize(h, folios);
	else
		optimize_together(h, folios);
}

/* Optimising replaces the head's struct page, so it cannot be put off until the page is in use. */
DEFINE_HOOK(void, hugetlb_vmemmap_optimize_folio, (struct hstate * h, struct folio *folio),
	    (h, folio))
{
	struct scope *scope = scope_find(SCOPE_NEW_PAGE, h);
	LIST_HEAD(alone);

	if (scope || !hvo_is_enabled())
		return;

	list_add(&folio->lru, &alone);
	if (hvo_is_batching())
		lists_optimize(h, &alone);
	else
		optimize_one_by_one(h, &alone);
	list_del_init(&folio->lru);
}

/* The kernel never joins a split PMD again, so a list that needs no split never will. */
static bool needs_split(struct hstate *h, struct list_head *folios)
{
	struct folio *folio;
	unsigned int level;

	list_for_each_entry(folio, folios, lru) {
		for (size_t i = 0; i < pages_per_huge_page(h); i += PMD_SIZE / sizeof(struct page))
			if (!lookup_address((unsigned long)folio_page(folio, i), &level) ||
			    level != PG_LEVEL_4K)
				return true;
		cond_resched();
	}
	return false;
}

static void optimize_together(struct hstate *h, struct list_head *folios)
{
	if (!needs_split(h, folios)) {
		call_original(hugetlb_vmemmap_optimize_folios)(h, folios);
		return;
	}
	down_write(&splits_lock);
	call_original(hugetlb_vmemmap_optimize_folios)(h, folios);
	up_write(&splits_lock);
}

static void optimize_one_by_one(struct hstate *h, struct list_head *folios)
{
	struct folio *folio;

	/* A fault should not wait for a large resize, unless it has a PMD to split itself. */
	if (!down_read_trylock(&splits_lock)) {
		if (!needs_split(h, folios)) {
			call_original(hugetlb_vmemmap_optimize_folios)(h, folios);
			return;
		}
		down_read(&splits_lock);
	}
	list_for_each_entry(folio, folios, lru)
		call_original(hugetlb_vmemmap_optimize_folio)(h, folio);
	up_read(&splits_lock);
}

/* A list costs two flushes of the whole TLB, and a single page one flush of a short range. */
static bool is_cheaper_one_by_one(struct hstate *h, unsigned int pages)
{
	/* Each of the eight splits of a 1 GiB page would have a flush of its own. */
	if (hstate_is_gigantic(h))
		return false;
	/* On a kernel that has the key, each page would also wait for a grace period of its own. */
	if (hvo_key_exists())
		return pages == 1;
	return pages <= 2;
}

void lists_optimize(struct hstate *h, struct list_head *folios)
{
	struct scope scope;
	unsigned int pages;

	/* The kernel's list function would flush twice even with nothing to do. */
	if (!hvo_is_enabled() || list_empty(folios))
		return;

	pages = count_folios(folios).total;
	remapping_begin(&scope, h, pages);
	if (is_cheaper_one_by_one(h, pages))
		optimize_one_by_one(h, folios);
	else
		optimize_together(h, folios);
	scope_close(&scope);
	stat_batch(BATCH_OPTIMIZE, huge_page_order(h), count_folios(folios).optimized);
}

DEFINE_HOOK(struct folio *, alloc_surplus_hugetlb_folio,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	return surplus_alloc(h, gfp, nid, nodes);
}

struct folio *lists_alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
{
	return call_original(alloc_surplus_hugetlb_folio)(h, gfp, nid, nodes);
}

void lists_give_to_pool(struct folio *folio)
{
	kernel_call(free_huge_folio)(folio);
}

const struct hook lists_optimize_hooks[] = {
	HOOK(hugetlb_vmemmap_optimize_folios),
	HOOK(hugetlb_vmemmap_optimize_folio),
	HOOK(alloc_surplus_hugetlb_folio),
	{},
};

int lists_optimize_bind(struct reason *why)
{
	static const struct symbol give = KERNEL_FUNCTION(free_huge_folio);

	return symbols_bind(&give, 1, why);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rwsem.h>

#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/workers.h"
#include "hugetlb/lists/optimize.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"

DEFINE_KERNEL_CALL(void, free_huge_folio, (struct folio * folio));
DEFINE_KERNEL_CALL(long, hugetlb_vmemmap_restore_folios,
		   (struct hstate * h, struct list_head *folios, struct list_head *done));

struct census take_census(struct list_head *folios)
{
	struct census census = { 0 };
	struct folio *folio;

	list_for_each_entry(folio, folios, lru) {
		census.total++;
		census.optimized += folio_test_hugetlb_vmemmap_optimized(folio);
		cond_resched();
	}
	return census;
}

/* Optimising */

/*
 * A PMD's split must be flushed before any of its PTEs changes: a CPU that holds a 2 MiB and a
 * 4 KiB translation that disagree may raise a machine check. The list function flushes only after
 * all its splits, and meanwhile the one-page function would take them for complete. So a list
 * that splits holds this for writing, and the one-page function holds it for reading. A list that
 * splits nothing needs no lock, as it flushes before it remaps.
 */
static DECLARE_RWSEM(splits_lock);

static void optimize_together(struct hstate *h, struct list_head *folios);
static void optimize_one_by_one(struct hstate *h, struct list_head *folios);

DEFINE_HOOK(void, hugetlb_vmemmap_optimize_folios, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	if (hvo_is_batching())
		series_optimize(h, folios);
	else
		optimize_together(h, folios);
}

/* This replaces the head's struct page, so it cannot wait until the page is in use. */
DEFINE_HOOK(void, hugetlb_vmemmap_optimize_folio, (struct hstate * h, struct folio *folio),
	    (h, folio))
{
	struct scope *scope = scope_find(SCOPE_RESERVE, h);
	LIST_HEAD(alone);

	if ((scope && scope->collecting) || !hvo_is_enabled())
		return;

	list_add(&folio->lru, &alone);
	if (hvo_is_batching())
		series_optimize(h, &alone);
	else
		optimize_one_by_one(h, &alone);
	list_del_init(&folio->lru);
}

/* Nothing joins a PMD again, so a list that needs no split never will. */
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

void __weak series_begin_remap(struct hstate *h, unsigned int pages)
{
}

void __weak series_end_remap(struct hstate *h, unsigned int pages)
{
}

void series_optimize(struct hstate *h, struct list_head *folios)
{
	unsigned int pages;

	/* The kernel would flush twice even so. */
	if (!hvo_is_enabled() || list_empty(folios))
		return;

	pages = take_census(folios).total;
	series_begin_remap(h, pages);
	/* One by one, each of a gigantic page's eight splits would have a flush of its own. */
	if (pages <= series_short_list && !hstate_is_gigantic(h))
		optimize_one_by_one(h, folios);
	else
		optimize_together(h, folios);
	series_end_remap(h, pages);
	stat_batch(BATCH_OPTIMIZE, huge_page_order(h), take_census(folios).optimized);
}

/* Reservations */

DEFINE_HOOK(struct folio *, alloc_surplus_hugetlb_folio,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	return surplus_alloc(h, gfp, nid, nodes);
}

struct folio *series_alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
{
	return call_original(alloc_surplus_hugetlb_folio)(h, gfp, nid, nodes);
}

void series_publish(struct folio *folio)
{
	kernel_call(free_huge_folio)(folio);
}

/* Freeing */

/* Returns the length of the list. */
static unsigned long exit_in_runs(struct hstate *h, struct list_head *folios)
{
	struct folio_run run = { .h = h };
	unsigned long total = 0;
	struct folio *folio;

	list_for_each_entry(folio, folios, lru) {
		if (!run.count++)
			run.first = folio;
		if (run.count < batch_limit(h) && !list_is_last(&folio->lru, folios))
			continue;

		pool_exit(&run, true);
		total += run.count;
		run.count = 0;
		cond_resched();
	}
	return total;
}

DEFINE_HOOK(void, update_and_free_hugetlb_folio,
	    (struct hstate * h, struct folio *folio, bool atomic), (h, folio, atomic))
{
	/* Such pages pass pool_exit() with their batch: in the worker, or in the hook below. */
	bool in_batch =
		atomic ? folio_test_hugetlb_vmemmap_optimized(folio) : !!scope_find(SCOPE_FREE, h);

	if (!in_batch && hvo_is_batching())
		pool_exit(&(struct folio_run){ h, folio, 1 }, !atomic);
	call_original(update_and_free_hugetlb_folio)(h, folio, atomic);
}

struct release {
	struct folio_run rest;
	spinlock_t lock;
};

static unsigned int free_piece(void *job, int nid)
{
	struct release *release = job;
	struct folio_run piece;

	spin_lock(&release->lock);
	piece = crew_take_piece(&release->rest);
	spin_unlock(&release->lock);

	for (unsigned int i = 0; i < piece.count; i++) {
		struct folio *folio = piece.first;

		piece.first = list_next_entry(folio, lru);
		call_original(update_and_free_hugetlb_folio)(piece.h, folio, false);
	}
	return piece.count;
}

/* Pages that there is no memory to restore stay on the list, for the kernel to deal with. */
static void free_with_crew(struct hstate *h, struct list_head *folios)
{
	struct release release;
	struct folio *folio;
	LIST_HEAD(restored);

	/* It has flushed when it returns, even if it fails. Pages without HVO have lost their type. */
	if (kernel_call(hugetlb_vmemmap_restore_folios)(h, folios, &restored)) {
		/* Under this lock, memory-failure handling decides whether to mark a head or a tail. */
		spin_lock_irq(pool_lock);
		list_for_each_entry(folio, &restored, lru)
			if (folio_test_hugetlb(folio))
				__folio_clear_hugetlb(folio);
		spin_unlock_irq(pool_lock);
	}

	release.rest = (struct folio_run){ h, list_first_entry(&restored, struct folio, lru),
					   take_census(&restored).total };
	spin_lock_init(&release.lock);
	crew_run(free_piece, &release, &node_states[N_MEMORY],
		 crew_size(h, release.rest.count, false));
}

DEFINE_HOOK(void, update_and_free_pages_bulk, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	struct scope scope;

	if (list_empty(folios) || !in_task() || !hvo_is_batching()) {
		call_original(update_and_free_pages_bulk)(h, folios);
		return;
	}

	if (crew_size(h, exit_in_runs(h, folios), false) > 1)
		free_with_crew(h, folios);

	scope_open(&scope, SCOPE_FREE, h);
	call_original(update_and_free_pages_bulk)(h, folios);
	scope_close(&scope);
}

void series_free(struct hstate *h, struct list_head *folios)
{
	struct folio *folio, *next;

	/* The kernel leaks a page whose poisoned parts are unknown. The bulk path would restore it. */
	list_for_each_entry_safe(folio, next, folios, lru) {
		if (folio_test_hugetlb_raw_hwp_unreliable(folio)) {
			list_del(&folio->lru);
			call_original(update_and_free_hugetlb_folio)(h, folio, false);
		}
	}
	update_and_free_pages_bulk_wrapper(h, folios);
}

const struct hook folio_list_hooks[] = {
	HOOK(hugetlb_vmemmap_optimize_folios), HOOK(hugetlb_vmemmap_optimize_folio),
	HOOK(alloc_surplus_hugetlb_folio),     HOOK(update_and_free_pages_bulk),
	HOOK(update_and_free_hugetlb_folio),   {},
};

int folio_lists_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_FUNCTION(free_huge_folio),
		KERNEL_FUNCTION(hugetlb_vmemmap_restore_folios),
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why);
}

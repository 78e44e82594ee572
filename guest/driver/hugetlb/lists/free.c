// SPDX-License-Identifier: GPL-2.0-only
#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/lists/free.h"
#include "hugetlb/lists/grace_period.h"
#include "hugetlb/workers.h"

DEFINE_KERNEL_CALL(int, hugetlb_vmemmap_restore_folio, (struct hstate * h, struct folio *folio));

/*
 * The kernel's function moves each page that has all its vmemmap from @folios to @done, and flushes
 * once. It returns how many pages it restored, or an error if memory ran out.
 */
DEFINE_HOOK(long, hugetlb_vmemmap_restore_folios,
	    (struct hstate * h, struct list_head *folios, struct list_head *done),
	    (h, folios, done))
{
	struct folio_count count;
	struct scope scope;
	long result = 0;

	count = hvo_is_batching() ? count_folios(folios) : (struct folio_count){ 0 };
	if (!count.optimized)
		return call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);

	remapping_begin(&scope, h, count.optimized);
	/*
	 * For a lone page, the one-page function flushes a short range in place of the whole TLB.
	 */
	if (count.total == 1)
		result = kernel_call(hugetlb_vmemmap_restore_folio)(
			h, list_first_entry(folios, struct folio, lru));
	result = result ?: call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);
	scope_close(&scope);

	if (result < 0) {
		stat_add(STAT_RESTORE_NO_MEMORY, 1);
		return result;
	}
	stat_batch(BATCH_RESTORE, huge_page_order(h), count.optimized);
	return count.optimized;
}

DEFINE_HOOK(void, update_and_free_hugetlb_folio,
	    (struct hstate * h, struct folio *folio, bool atomic), (h, folio, atomic))
{
	bool is_deferred = atomic && folio_test_hugetlb_vmemmap_optimized(folio);
	bool is_on_list = !atomic && scope_find(SCOPE_FREE, h);

	/* Those two kinds pass pool_exit() with their list, in update_and_free_pages_bulk(). */
	if (!is_deferred && !is_on_list && hvo_is_batching())
		pool_exit(&(struct folio_run){ h, folio, 1 }, !atomic);
	call_original(update_and_free_hugetlb_folio)(h, folio, atomic);
}

/* Restored pages, as the caller and its workers free them. */
struct freeing {
	/* Covers @rest. */
	raw_spinlock_t lock;
	struct folio_run rest;
};

static unsigned int free_piece(void *work, int nid)
{
	struct freeing *freeing = work;
	struct folio_run piece;

	raw_spin_lock(&freeing->lock);
	piece = cut_piece(&freeing->rest);
	raw_spin_unlock(&freeing->lock);

	for (unsigned int i = 0; i < piece.count; i++) {
		struct folio *folio = piece.first;

		piece.first = list_next_entry(folio, lru);
		call_original(update_and_free_hugetlb_folio)(piece.h, folio, false);
		/* With init_on_free, the kernel has just zeroed the page. */
		cond_resched();
	}
	return piece.count;
}

/*
 * The caller restores the whole list, because each part of it would have a flush of its own. Pages
 * that there is no memory to restore stay on @folios, for the kernel to deal with.
 */
static void free_with_workers(struct hstate *h, struct list_head *folios, unsigned int workers)
{
	struct freeing freeing;
	struct folio *folio;
	LIST_HEAD(restored);

	/* The kernel flushes what it has restored even if it fails later. */
	hugetlb_vmemmap_restore_folios_wrapper(h, folios, &restored);
	freeing.rest = list_as_run(h, &restored);

	/*
	 * Restored pages stop being hugetlb pages here, as on the kernel's own path. Under this
	 * lock, memory-failure handling decides whether to mark a head or a tail.
	 */
	spin_lock_irq(pool_lock);
	for_each_run_folio(folio, &freeing.rest)
		if (folio_test_hugetlb(folio))
			__folio_clear_hugetlb(folio);
	spin_unlock_irq(pool_lock);

	raw_spin_lock_init(&freeing.lock);
	workers_share(free_piece, &freeing, &node_states[N_MEMORY], workers);
}

/* Takes the list through pool_exit() in runs of at most a batch, and returns its length. */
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

DEFINE_HOOK(void, update_and_free_pages_bulk, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	unsigned int workers;
	struct scope scope;

	if (list_empty(folios) || !in_task() || !hvo_is_batching()) {
		call_original(update_and_free_pages_bulk)(h, folios);
		return;
	}

	workers = workers_wanted(h, exit_in_runs(h, folios), WORK_ALLOCATE_OR_FREE);
	if (workers)
		free_with_workers(h, folios, workers);

	scope_open(&scope, SCOPE_FREE, h);
	call_original(update_and_free_pages_bulk)(h, folios);
	scope_close(&scope);
}

void lists_free(struct hstate *h, struct list_head *folios)
{
	struct folio *folio, *next;

	/*
	 * A page whose poisoned parts are unknown must be leaked as it is. The kernel's one-page
	 * function does that, but its list function would restore the page first.
	 */
	list_for_each_entry_safe(folio, next, folios, lru) {
		if (folio_test_hugetlb_raw_hwp_unreliable(folio)) {
			list_del(&folio->lru);
			call_original(update_and_free_hugetlb_folio)(h, folio, false);
		}
	}
	update_and_free_pages_bulk_wrapper(h, folios);
}

const struct hook lists_free_hooks[] = {
	HOOK(hugetlb_vmemmap_restore_folios),
	HOOK(update_and_free_pages_bulk),
	HOOK(update_and_free_hugetlb_folio),
	{},
};

int lists_free_bind(struct reason *why)
{
	static const struct symbol restore = KERNEL_FUNCTION(hugetlb_vmemmap_restore_folio);

	return symbols_bind(&restore, 1, why);
}

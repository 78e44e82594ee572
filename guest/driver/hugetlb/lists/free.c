// SPDX-License-Identifier: GPL-2.0-only
#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/lists/free.h"
#include "hugetlb/lists/grace_period.h"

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

/* Takes the list through pool_exit() in runs of at most a batch. */
static void exit_in_runs(struct hstate *h, struct list_head *folios)
{
	struct folio_run run = { .h = h };
	struct folio *folio;

	list_for_each_entry(folio, folios, lru) {
		if (!run.count++)
			run.first = folio;
		if (run.count < batch_limit(h) && !list_is_last(&folio->lru, folios))
			continue;

		pool_exit(&run, true);
		run.count = 0;
		cond_resched();
	}
}

DEFINE_HOOK(void, update_and_free_pages_bulk, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	struct scope scope;

	if (list_empty(folios) || !in_task() || !hvo_is_batching()) {
		call_original(update_and_free_pages_bulk)(h, folios);
		return;
	}

	exit_in_runs(h, folios);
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

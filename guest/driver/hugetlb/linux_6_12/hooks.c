// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux 6.12 has batched HVO, but uses it only for writes to the pool's size and for demotion.
 * These hooks bring surplus pages to the same functions. Optimising stays the kernel's business,
 * because here it moves the head's struct page.
 */
#include <linux/rcupdate.h>

#include "hugetlb/batching.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/pool_exit.h"
#include "core/stats.h"
#include "hugetlb/surplus.h"
#include "hugetlb/vmemmap_pages.h"
#include "hugetlb/vmemmap_restore.h"

/* Exported, but declared in a header that is private to RCU. */
void rcu_expedite_gp(void);
void rcu_unexpedite_gp(void);

DEFINE_KERNEL_CALL(void, free_huge_folio, (struct folio * folio));
DEFINE_KERNEL_CALL(void, memmap_pages_add, (long delta));

struct census {
	unsigned int total;
	unsigned int optimized;
};

static struct census take_census(struct list_head *folios)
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

static bool is_one_batch(struct hstate *h, const struct list_head *folios)
{
	unsigned int room = batch_limit(h);
	const struct list_head *link;

	list_for_each(link, folios)
		if (!room--)
			return false;
	return true;
}

/*
 * An ordinary grace period takes longer than the rest of a small batch. An expedited one gives
 * the same guarantee and leaves idle CPUs alone. rcupdate.rcu_normal=1 overrides the request.
 */
static void begin_vmemmap_work(bool expedite)
{
	hvo_hold_key();
	if (expedite)
		rcu_expedite_gp();
}

static void end_vmemmap_work(bool expedite)
{
	if (expedite)
		rcu_unexpedite_gp();
}

/* Optimising */

DEFINE_HOOK(void, hugetlb_vmemmap_optimize_folios, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	if (hvo_is_batching())
		series_optimize(h, folios);
	else
		call_original(hugetlb_vmemmap_optimize_folios)(h, folios);
}

void series_optimize(struct hstate *h, struct list_head *folios)
{
	bool expedite = is_one_batch(h, folios);

	/* The kernel would flush twice even so. */
	if (!hvo_is_enabled() || list_empty(folios))
		return;

	begin_vmemmap_work(expedite);
	call_original(hugetlb_vmemmap_optimize_folios)(h, folios);
	end_vmemmap_work(expedite);
	stat_batch(BATCH_OPTIMIZE, huge_page_order(h), take_census(folios).optimized);
}

DEFINE_HOOK(void, hugetlb_vmemmap_optimize_folio, (struct hstate * h, struct folio *folio),
	    (h, folio))
{
	struct scope *scope = scope_find(SCOPE_RESERVE, h);

	if (scope && scope->collecting)
		return;

	if (!hvo_is_batching() || !hvo_is_enabled()) {
		call_original(hugetlb_vmemmap_optimize_folio)(h, folio);
		return;
	}

	/* This replaces the head's struct page, so it cannot wait until the folio is in use. */
	begin_vmemmap_work(true);
	call_original(hugetlb_vmemmap_optimize_folio)(h, folio);
	end_vmemmap_work(true);
	stat_batch(BATCH_OPTIMIZE, huge_page_order(h), folio_test_hugetlb_vmemmap_optimized(folio));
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

/* Reservations */

DEFINE_HOOK(int, hugetlb_acct_memory, (struct hstate * h, long pages), (h, pages))
{
	struct reservation reservation;
	int error;

	if (!in_task() || !hvo_is_batching())
		return call_original(hugetlb_acct_memory)(h, pages);

	reservation_begin(&reservation, h, pages);
	error = call_original(hugetlb_acct_memory)(h, pages);
	reservation_end(&reservation);
	return error;
}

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
	bool expedite = census.optimized <= batch_limit(h);
	long rest;

	if (!census.optimized)
		return call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);

	begin_vmemmap_work(expedite);
	/*
	 * page_ref_add_unless() tests and then writes, under RCU. One that began while these pages
	 * had references must be over before their tails are remapped.
	 */
	synchronize_rcu();
	vmemmap_restore(&run, false);
	rest = call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);
	end_vmemmap_work(expedite);

	if (rest < 0) {
		stat_add(STAT_RESTORE_NO_MEMORY, 1);
		return rest;
	}
	stat_batch(BATCH_RESTORE, huge_page_order(h), rest);
	return census.optimized;
}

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

DEFINE_HOOK(void, update_and_free_hugetlb_folio,
	    (struct hstate * h, struct folio *folio, bool atomic), (h, folio, atomic))
{
	/* Such pages pass pool_exit() with their batch: in the worker, or in the hook above. */
	bool in_batch =
		atomic ? folio_test_hugetlb_vmemmap_optimized(folio) : !!scope_find(SCOPE_FREE, h);

	if (!in_batch && hvo_is_batching())
		pool_exit(&(struct folio_run){ h, folio, 1 }, !atomic);
	call_original(update_and_free_hugetlb_folio)(h, folio, atomic);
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

DEFINE_HOOK(void, free_hpage_workfn, (struct work_struct * work), (work))
{
	if (hvo_is_batching())
		free_worker_run();
	else
		call_original(free_hpage_workfn)(work);
}

void series_drain(void)
{
	/* Nothing is put off here but the kernel's own worker. */
}

int series_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_FUNCTION(free_huge_folio),
		KERNEL_FUNCTION(memmap_pages_add),
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why);
}

static struct hook hooks[] = {
	HOOK(hugetlb_vmemmap_optimize_folios),
	HOOK(hugetlb_vmemmap_optimize_folio),
	HOOK(free_vmemmap_page_list),
	/* GCC splits off all of it but the test for zero pages, and keeps both parameters. */
	HOOK_AS(hugetlb_acct_memory, "hugetlb_acct_memory.part.0"),
	HOOK(alloc_surplus_hugetlb_folio),
	HOOK(hugetlb_vmemmap_restore_folios),
	HOOK(update_and_free_pages_bulk),
	HOOK(update_and_free_hugetlb_folio),
	HOOK(free_hpage_workfn),
};

const struct series series = {
	.hooks = hooks,
	.hook_count = ARRAY_SIZE(hooks),
	.flush_callers = { "hugetlb_vmemmap_optimize_folios", "hugetlb_vmemmap_restore_folios" },
};

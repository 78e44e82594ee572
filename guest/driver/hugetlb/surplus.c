// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/batching.h"
#include "hugetlb/hold.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"

struct reservation {
	struct scope scope;
	long pages;
	long handed_out;
	struct list_head ready;
};

/* The kernel changes the pool's reservations by @pages, which may be negative. */
DEFINE_HOOK(int, hugetlb_acct_memory, (struct hstate * h, long pages), (h, pages))
{
	struct reservation reservation = { .pages = pages };
	struct folio *folio, *next;
	int error;

	if (!in_task() || !hvo_is_batching())
		return call_original(hugetlb_acct_memory)(h, pages);

	INIT_LIST_HEAD(&reservation.ready);
	scope_open(&reservation.scope, SCOPE_RESERVE, h);
	error = call_original(hugetlb_acct_memory)(h, pages);
	scope_close(&reservation.scope);

	/* Left over if the pool changed meanwhile. The kernel gives its own back in the same way. */
	list_for_each_entry_safe(folio, next, &reservation.ready, lru) {
		list_del_init(&folio->lru);
		series_publish(folio);
		cond_resched();
	}
	return error;
}

struct hook surplus_hooks[] = { HOOK(hugetlb_acct_memory), {} };

/*
 * GCC splits off all of the function but its test for zero pages, keeps both parameters, and has
 * the callers go straight to that part. Another compiler may leave it whole.
 */
void surplus_bind(void)
{
	static const char part[] = "hugetlb_acct_memory.part.0";
	unsigned long address;
	struct reason ignored;

	if (!symbol_find(part, &address, &ignored))
		surplus_hooks[0].original.name = part;
}

/*
 * The pages that the kernel is about to ask for. The pool may change meanwhile, as it may for the
 * kernel: too few make another batch, too many are given back, and each allocation checks the
 * limits for itself.
 */
static long pages_to_come(const struct reservation *reservation)
{
	struct hstate *h = reservation->scope.h;
	long spare;

	/* Halfway through another task's change, these would have us use up the overcommit limit. */
	spin_lock_irq(pool_lock);
	spare = (long)(h->free_huge_pages - h->resv_huge_pages);
	spin_unlock_irq(pool_lock);

	return clamp_t(long, reservation->pages - spare - reservation->handed_out, 1,
		       batch_limit(h));
}

/* False if no batch may be held now. With no memory, it succeeds and leaves the list empty. */
static bool prepare_batch(struct reservation *reservation, gfp_t gfp, int nid, nodemask_t *nodes)
{
	struct hstate *h = reservation->scope.h;

	if (hvo_is_enabled())
		series_prepare();
	if (!hold_try_begin())
		return false;

	reservation->scope.collecting = true;
	for (long left = pages_to_come(reservation); left; left--) {
		struct folio *folio = series_alloc_surplus(h, gfp, nid, nodes);

		/* The batch frees vmemmap, after which the kernel's next request tries again. */
		if (!folio)
			break;
		list_add_tail(&folio->lru, &reservation->ready);
		if (hold_must_end())
			break;
		cond_resched();
	}
	reservation->scope.collecting = false;

	if (!list_empty(&reservation->ready))
		series_optimize(h, &reservation->ready);
	/* From here on the pages are as the kernel's own would be, on its list of those gathered. */
	hold_end();
	return true;
}

struct folio *surplus_alloc(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
{
	struct scope *scope = scope_find(SCOPE_RESERVE, h);
	struct reservation *reservation;
	struct folio *folio;

	if (!scope)
		return series_alloc_surplus(h, gfp, nid, nodes);

	reservation = container_of(scope, struct reservation, scope);
	if (list_empty(&reservation->ready) && !prepare_batch(reservation, gfp, nid, nodes)) {
		folio = series_alloc_surplus(h, gfp, nid, nodes);
	} else {
		folio = list_first_entry_or_null(&reservation->ready, struct folio, lru);
		if (folio)
			list_del_init(&folio->lru);
	}
	reservation->handed_out += !!folio;
	return folio;
}

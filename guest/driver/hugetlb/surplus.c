// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/batching.h"
#include "hugetlb/surplus.h"

void reservation_begin(struct reservation *reservation, struct hstate *h, long pages)
{
	reservation->pages = pages;
	reservation->handed_out = 0;
	INIT_LIST_HEAD(&reservation->ready);
	scope_open(&reservation->scope, SCOPE_RESERVE, h);
}

void reservation_end(struct reservation *reservation)
{
	struct folio *folio, *next;

	scope_close(&reservation->scope);

	/* Left over if the pool changed meanwhile. The kernel gives its own back in the same way. */
	list_for_each_entry_safe(folio, next, &reservation->ready, lru) {
		list_del_init(&folio->lru);
		series_publish(folio);
		cond_resched();
	}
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

static void prepare_batch(struct reservation *reservation, gfp_t gfp, int nid, nodemask_t *nodes)
{
	struct hstate *h = reservation->scope.h;

	/* Not later: it may wait for memory hot-plug, which waits for pages that are held back. */
	if (hvo_is_enabled())
		hvo_hold_key();

	reservation->scope.collecting = true;
	for (long left = pages_to_come(reservation); left; left--) {
		struct folio *folio = series_alloc_surplus(h, gfp, nid, nodes);

		/* The batch frees vmemmap, after which the kernel's next request tries again. */
		if (!folio)
			break;
		list_add_tail(&folio->lru, &reservation->ready);
		cond_resched();
	}
	reservation->scope.collecting = false;

	if (!list_empty(&reservation->ready))
		series_optimize(h, &reservation->ready);
}

struct folio *surplus_alloc(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
{
	struct scope *scope = scope_find(SCOPE_RESERVE, h);
	struct reservation *reservation;
	struct folio *folio;

	if (!scope)
		return series_alloc_surplus(h, gfp, nid, nodes);

	reservation = container_of(scope, struct reservation, scope);
	if (list_empty(&reservation->ready))
		prepare_batch(reservation, gfp, nid, nodes);

	folio = list_first_entry_or_null(&reservation->ready, struct folio, lru);
	if (folio) {
		list_del_init(&folio->lru);
		reservation->handed_out++;
	}
	return folio;
}

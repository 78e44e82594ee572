// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuset.h>

#include "hugetlb/batching.h"
#include "hugetlb/hold.h"
#include "hugetlb/static_key.h"
#include "hugetlb/surplus.h"
#include "hugetlb/tend/loan.h"
#include "hugetlb/workers.h"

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
	bool entered;
	int error;

	if (!in_task() || !hvo_is_batching())
		return call_original(hugetlb_acct_memory)(h, pages);

	INIT_LIST_HEAD(&reservation.ready);
	scope_open(&reservation.scope, SCOPE_RESERVE, h);
	entered = gate_enter();
	error = call_original(hugetlb_acct_memory)(h, pages);
	gate_leave(entered);
	scope_close(&reservation.scope);

	/*
	 * Pages are left over if the pool grew meanwhile. The kernel gives back its own like this.
	 */
	list_for_each_entry_safe(folio, next, &reservation.ready, lru) {
		list_del_init(&folio->lru);
		hugetlb_ops->give_to_pool(folio);
		cond_resched();
	}
	return error;
}

struct hook surplus_hooks[] = { HOOK(hugetlb_acct_memory), {} };

/*
 * GCC moves all of hugetlb_acct_memory() but its test for zero pages into a clone with the same two
 * parameters, and has the callers go straight to that clone. Another compiler may leave it whole.
 */
void surplus_bind(void)
{
	hook_prefer_name(&surplus_hooks[0], "hugetlb_acct_memory.part.0");
}

/*
 * How many pages the kernel is about to ask for. This may turn out wrong, since the pool can
 * change. That does no harm: after too few comes another batch, any too many are given back, and
 * each allocation checks the limits for itself.
 */
static long pages_to_come(const struct reservation *reservation)
{
	struct hstate *h = reservation->scope.h;
	long spare;

	/*
	 * Read in the middle of another task's change, the counters could ask for far too many
	 * pages.
	 */
	spin_lock_irq(pool_lock);
	spare = (long)(h->free_huge_pages - h->resv_huge_pages);
	spin_unlock_irq(pool_lock);

	return clamp_t(long, reservation->pages - spare - reservation->handed_out, 1,
		       batch_limit(h));
}

/* One batch of surplus pages, as the caller and its workers allocate it. */
struct surplus_batch {
	struct hstate *h;
	gfp_t gfp;
	/* The nodes that the kernel asks for, within the caller's cpuset, which workers lack. */
	nodemask_t nodes;
	/* The pages that no one has begun to allocate. */
	atomic_t left;
	/* Covers @pages. */
	raw_spinlock_t lock;
	struct list_head *pages;
};

static unsigned int allocate_surplus_page(void *work, int nid)
{
	struct surplus_batch *batch = work;
	struct folio *folio;
	struct scope scope;

	if (atomic_dec_return(&batch->left) < 0)
		return 0;

	scope_open(&scope, SCOPE_NEW_PAGE, batch->h);
	scope.collecting = true;
	folio = hugetlb_ops->alloc_surplus(batch->h, batch->gfp, nid, &batch->nodes);
	scope_close(&scope);

	/*
	 * After a failure, optimising the batch will free some memory for the next batch. A task in
	 * hold_forbid() waits for this one to end.
	 */
	if (!folio || hold_must_end())
		atomic_set(&batch->left, 0);
	if (!folio)
		return 0;

	raw_spin_lock(&batch->lock);
	list_add_tail(&folio->lru, batch->pages);
	raw_spin_unlock(&batch->lock);
	return 1;
}

static void allocate_batch(struct reservation *reservation, gfp_t gfp, int nid, nodemask_t *nodes)
{
	nodemask_t preferred = nodemask_of_node(nid == NUMA_NO_NODE ? numa_mem_id() : nid);
	long pages = pages_to_come(reservation);
	struct surplus_batch batch = { .h = reservation->scope.h,
				       .gfp = gfp,
				       .nodes = cpuset_current_mems_allowed,
				       .left = ATOMIC_INIT(pages),
				       .pages = &reservation->ready };

	/* The cpuset may have moved since the kernel chose @nodes. It then counts alone. */
	if (nodes && nodes_intersects(batch.nodes, *nodes))
		nodes_and(batch.nodes, batch.nodes, *nodes);
	raw_spin_lock_init(&batch.lock);
	workers_share(allocate_surplus_page, &batch, &preferred,
		      workers_for_new_pages(batch.h, pages));
}

/*
 * Fills the list of ready pages, as far as memory allows. False if no batch may be held back now.
 */
static bool prepare_batch(struct reservation *reservation, gfp_t gfp, int nid, nodemask_t *nodes)
{
	struct hstate *h = reservation->scope.h;

	if (hvo_is_enabled())
		hvo_key_hold();
	if (!hold_try_begin())
		return false;

	allocate_batch(reservation, gfp, nid, nodes);
	if (!list_empty(&reservation->ready))
		hugetlb_ops->optimize(h, &reservation->ready);
	/* The pages are now in the same state as those that a stock kernel has gathered. */
	hold_end();
	return true;
}

struct folio *surplus_alloc(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
{
	struct scope *scope = scope_find(SCOPE_RESERVE, h);
	struct reservation *reservation;
	struct folio *folio;

	if (!scope)
		return hugetlb_ops->alloc_surplus(h, gfp, nid, nodes);

	reservation = container_of(scope, struct reservation, scope);
	if (list_empty(&reservation->ready) && !prepare_batch(reservation, gfp, nid, nodes)) {
		folio = hugetlb_ops->alloc_surplus(h, gfp, nid, nodes);
	} else {
		folio = list_first_entry_or_null(&reservation->ready, struct folio, lru);
		if (folio)
			list_del_init(&folio->lru);
	}
	reservation->handed_out += !!folio;
	return folio;
}

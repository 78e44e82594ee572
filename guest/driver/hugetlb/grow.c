// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuset.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "hugetlb/batching.h"
#include "hugetlb/grow.h"
#include "hugetlb/workers.h"

/* One batch of new pages, as the caller and its workers allocate it. */
struct allocation {
	struct hstate *h;
	struct task_struct *caller;
	/* Needs no lock, as the kernel changes its bits atomically. */
	nodemask_t *noretry;
	/* Covers @pages and @count. */
	raw_spinlock_t lock;
	struct list_head *pages;
	unsigned int count;
	/* For each node, the pages that no one has begun to allocate. */
	atomic_t left_on_node[];
};

static unsigned int allocate_one(void *work, int nid)
{
	struct allocation *allocation = work;
	atomic_t *left = &allocation->left_on_node[nid];
	struct folio *folio;

	if (signal_pending(allocation->caller) || atomic_dec_return(left) < 0)
		return 0;

	folio = hugetlb_ops->alloc_for_pool(allocation->h, nid, allocation->noretry);
	if (!folio) {
		atomic_set(left, 0);
		return 0;
	}

	raw_spin_lock(&allocation->lock);
	list_add_tail(&folio->lru, allocation->pages);
	allocation->count++;
	raw_spin_unlock(&allocation->lock);
	return 1;
}

unsigned int grow_with_workers(struct hstate *h, unsigned long wanted, unsigned int limit,
			       const nodemask_t *allowed, nodemask_t *noretry, int *next_nid,
			       struct list_head *pages)
{
	unsigned int workers = workers_for_new_pages(h, wanted);
	struct allocation *allocation;
	unsigned int count;
	nodemask_t usable;

	/*
	 * A node outside the cpuset would fail its turns, which the kernel passes to the next node.
	 */
	nodes_and(usable, *allowed, cpuset_current_mems_allowed);
	if (!workers || nodes_empty(usable))
		return 0;
	allocation = kzalloc(struct_size(allocation, left_on_node, nr_node_ids),
			     GFP_NOWAIT | __GFP_NOWARN);
	if (!allocation)
		return 0;

	*allocation = (struct allocation){ h, current, noretry, .pages = pages };
	raw_spin_lock_init(&allocation->lock);
	for (count = min_t(unsigned long, wanted, limit); count; count--) {
		int nid = *next_nid;

		if (!node_isset(nid, usable))
			nid = (int)next_node_in(nid, usable);
		atomic_inc(&allocation->left_on_node[nid]);
		*next_nid = (int)next_node_in(nid, *allowed);
	}

	workers_share(allocate_one, allocation, &usable, workers);
	count = allocation->count;
	kfree(allocation);

	/*
	 * The kernel's loop tries next. It asks for more only if trying hard has worked after all.
	 */
	if (!count)
		nodes_clear(*noretry);
	return count;
}

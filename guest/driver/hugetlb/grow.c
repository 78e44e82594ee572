// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpuset.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "hugetlb/batching.h"
#include "hugetlb/workers.h"
#include "hugetlb/grow.h"
#include "hugetlb/hvo.h"
#include "hugetlb/ops.h"

struct round {
	struct hstate *h;
	struct task_struct *caller;
	/* The kernel changes its bits atomically. */
	nodemask_t *exhausted;
	/* Covers the next two. */
	spinlock_t lock;
	struct list_head *pages;
	unsigned int count;
	/* For each node, the pages that no one has begun. */
	atomic_t turns[];
};

static unsigned int allocate_one(void *job, int nid)
{
	struct round *round = job;
	struct folio *folio;

	if (signal_pending(round->caller) || atomic_dec_return(&round->turns[nid]) < 0)
		return 0;

	folio = series_alloc_new(round->h, nid, round->exhausted);
	if (!folio) {
		atomic_set(&round->turns[nid], 0);
		return 0;
	}

	spin_lock(&round->lock);
	list_add_tail(&folio->lru, round->pages);
	round->count++;
	spin_unlock(&round->lock);
	return 1;
}

/* The nodes that workers may allocate on. */
static bool find_usable(nodemask_t *usable, struct hstate *h, const nodemask_t *allowed)
{
	/* Workers are in no cpuset. The kernel's search for a 1 GiB page pays no heed to one either. */
	*usable = *allowed;
	if (!hstate_is_gigantic(h))
		nodes_and(*usable, *usable, cpuset_current_mems_allowed);
	else if (LINUX_VERSION_CODE < series.searches_apart_from)
		return false;
	return !nodes_empty(*usable);
}

unsigned int grow_ahead(struct hstate *h, unsigned long wanted, const nodemask_t *allowed,
			nodemask_t *exhausted, int *next_nid, struct list_head *pages)
{
	unsigned long count = min_t(unsigned long, wanted, batch_limit(h));
	unsigned int size = crew_size(h, wanted, want_init_on_alloc(0) && !want_init_on_free());
	struct round *round;
	nodemask_t usable;

	if (size < 2 || !find_usable(&usable, h, allowed))
		return 0;
	round = kzalloc(struct_size(round, turns, nr_node_ids), GFP_NOWAIT | __GFP_NOWARN);
	if (!round)
		return 0;

	*round = (struct round){ h, current, exhausted, .pages = pages };
	spin_lock_init(&round->lock);
	for (; count; count--) {
		int nid = node_isset(*next_nid, usable) ? *next_nid :
							  (int)next_node_in(*next_nid, usable);

		atomic_inc(&round->turns[nid]);
		*next_nid = (int)next_node_in(nid, *allowed);
	}

	crew_run(allocate_one, round, &usable, size);
	count = round->count;
	kfree(round);
	return count;
}

int parallel_start(struct reason *why)
{
	int error = hvo_require_batching(why) ?: series_grow_start(why);

	if (error)
		return error;

	/* Last, so that a wrapper that finds the crew ready finds the series' hooks in place. */
	error = crew_start(why);
	if (error)
		series_grow_stop();
	return error;
}

void parallel_stop(void)
{
	crew_stop();
	series_grow_stop();
}

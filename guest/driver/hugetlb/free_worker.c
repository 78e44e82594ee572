// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/llist.h>
#include <linux/workqueue.h>

#include "hugetlb/batching.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/ops.h"

#define LINGER_US     100
#define LINGER_ROUNDS 8

DEFINE_KERNEL_CALL(struct hstate *, size_to_hstate, (unsigned long size));

/* The pages are linked through their mapping fields. */
static struct llist_head *waiting;
static struct work_struct *work;

int free_worker_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_VARIABLE("free_hpage_work", work),
		KERNEL_VARIABLE("hpage_freelist", waiting),
		KERNEL_FUNCTION(size_to_hstate),
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why);
}

/*
 * The first page wakes the worker, which may preempt the task that is about to free many more.
 * Waiting while they keep coming makes one batch of them.
 */
static void linger(void)
{
	for (int round = 0; round < LINGER_ROUNDS; round++) {
		const struct llist_node *newest = READ_ONCE(waiting->first);

		usleep_range(LINGER_US, 2 * LINGER_US);
		if (READ_ONCE(waiting->first) == newest)
			return;
	}
}

static struct folio *folio_of(struct llist_node *node)
{
	return container_of((struct address_space **)node, struct folio, mapping);
}

/* Frees a batch of pages of one size from the front of a chain, and returns the rest. */
static struct llist_node *free_batch(struct llist_node *chain)
{
	size_t size = folio_size(folio_of(chain));
	struct hstate *h = kernel_call(size_to_hstate)(size);
	unsigned int room = batch_limit(h);
	LIST_HEAD(batch);

	for (; chain && room && folio_size(folio_of(chain)) == size; room--) {
		struct folio *folio = folio_of(chain);

		chain = chain->next;
		folio->mapping = NULL;
		list_add_tail(&folio->lru, &batch);
	}
	series_free(h, &batch);
	return chain;
}

DEFINE_HOOK(void, free_hpage_workfn, (struct work_struct * item), (item))
{
	struct llist_node *chain;

	if (!hvo_is_batching()) {
		call_original(free_hpage_workfn)(item);
		return;
	}

	linger();
	chain = llist_del_all(waiting);
	while (chain) {
		chain = free_batch(chain);
		cond_resched();
	}
}

const struct hook free_worker_hooks[] = { HOOK(free_hpage_workfn), {} };

void free_worker_flush(void)
{
	struct work_struct *bound = READ_ONCE(work);

	if (bound)
		flush_work(bound);
}

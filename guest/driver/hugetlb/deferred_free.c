// SPDX-License-Identifier: GPL-2.0-only
#include <linux/delay.h>
#include <linux/llist.h>
#include <linux/workqueue.h>

#include "hugetlb/batching.h"
#include "hugetlb/deferred_free.h"

#define WAIT_US	  100
#define MAX_WAITS 8

DEFINE_KERNEL_CALL(struct hstate *, size_to_hstate, (unsigned long size));

/* The kernel's list of pages to free, linked through their mapping fields, and its work item. */
static struct llist_head *waiting;
static struct work_struct *work;

int deferred_free_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_VARIABLE("free_hpage_work", work),
		KERNEL_VARIABLE("hpage_freelist", waiting),
		KERNEL_FUNCTION(size_to_hstate),
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why);
}

/*
 * The first page queues the work item, which may preempt a task that is about to free many more.
 * Waiting for as long as pages keep coming makes one batch of them.
 */
static void wait_for_more_pages(void)
{
	for (int round = 0; round < MAX_WAITS; round++) {
		const struct llist_node *newest = READ_ONCE(waiting->first);

		usleep_range(WAIT_US, 2 * WAIT_US);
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
	hugetlb_ops->free(h, &batch);
	return chain;
}

DEFINE_HOOK(void, free_hpage_workfn, (struct work_struct * item), (item))
{
	struct llist_node *chain;

	if (!hvo_is_batching()) {
		call_original(free_hpage_workfn)(item);
		return;
	}

	wait_for_more_pages();
	chain = llist_del_all(waiting);
	while (chain) {
		chain = free_batch(chain);
		cond_resched();
	}
}

const struct hook deferred_free_hooks[] = { HOOK(free_hpage_workfn), {} };

void deferred_free_flush(void)
{
	struct work_struct *bound = READ_ONCE(work);

	if (bound)
		flush_work(bound);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/batching.h"
#include "hugetlb/grow.h"
#include "hugetlb/lists/free.h"
#include "hugetlb/lists/grow.h"
#include "hugetlb/scope.h"
#include "hugetlb/workers.h"
#include "shared/kernel/hooks.h"

/*
 * The kernel's loop holds all new pages back in any case, so this can be far more than a batch.
 * Each refill tries workers anew.
 */
#define MAX_READY_PAGES 16384

struct resize {
	struct scope scope;
	/* The persistent pages wanted, on the node if one is named. */
	unsigned long target;
	int nid;
	unsigned long handed_out;
	/* Pages that have been allocated, but that the kernel has yet to ask for. */
	struct list_head ready;
	nodemask_t workers_noretry;
};

static struct hook_set *installed;

static struct resize *find_resize(struct hstate *h)
{
	struct scope *scope = scope_find(SCOPE_RESIZE, h);

	return scope ? container_of(scope, struct resize, scope) : NULL;
}

DEFINE_HOOK(ssize_t, __nr_hugepages_store_common,
	    (bool obey_policy, struct hstate *h, int nid, unsigned long count, size_t length),
	    (obey_policy, h, nid, count, length))
{
	struct resize resize = { .target = count, .nid = nid };
	ssize_t result;

	if (!workers_are_on())
		return call_original(__nr_hugepages_store_common)(obey_policy, h, nid, count,
								  length);

	INIT_LIST_HEAD(&resize.ready);
	scope_open(&resize.scope, SCOPE_RESIZE, h);
	result = call_original(__nr_hugepages_store_common)(obey_policy, h, nid, count, length);
	scope_close(&resize.scope);

	/*
	 * Pages are left here only if the compiler has inlined a call of the function hooked below.
	 */
	if (!list_empty(&resize.ready))
		lists_free(h, &resize.ready);
	return result;
}

static unsigned long pages_to_come(const struct resize *resize)
{
	struct hstate *h = resize->scope.h;
	int nid = resize->nid;
	long present;

	/* A surplus page changes both counters, so one of them alone would mislead. */
	spin_lock_irq(pool_lock);
	if (nid == NUMA_NO_NODE)
		present = (long)(h->nr_huge_pages - h->surplus_huge_pages);
	else
		present = (int)(h->nr_huge_pages_node[nid] - h->surplus_huge_pages_node[nid]);
	spin_unlock_irq(pool_lock);

	return resize->target - min(resize->target, max(present, 0L) + resize->handed_out);
}

DEFINE_HOOK(struct folio *, alloc_pool_huge_folio,
	    (struct hstate * h, nodemask_t *allowed, nodemask_t *noretry, int *next_nid),
	    (h, allowed, noretry, next_nid))
{
	struct resize *resize = find_resize(h);
	struct folio *folio;

	if (!resize)
		return call_original(alloc_pool_huge_folio)(h, allowed, noretry, next_nid);

	if (list_empty(&resize->ready))
		grow_with_workers(h, pages_to_come(resize), MAX_READY_PAGES, allowed,
				  &resize->workers_noretry, next_nid, &resize->ready);
	resize->handed_out++;

	folio = list_first_entry_or_null(&resize->ready, struct folio, lru);
	if (!folio)
		return call_original(alloc_pool_huge_folio)(h, allowed, noretry, next_nid);
	list_del_init(&folio->lru);
	return folio;
}

/*
 * The kernel calls this however its loop has ended. If a signal ended it, the pool still gets every
 * page that has been allocated, as it does without workers.
 */
DEFINE_HOOK(void, prep_and_add_allocated_folios, (struct hstate * h, struct list_head *folios),
	    (h, folios))
{
	struct resize *resize = find_resize(h);

	if (resize)
		list_splice_init(&resize->ready, folios);
	call_original(prep_and_add_allocated_folios)(h, folios);
}

struct folio *lists_alloc_for_pool(struct hstate *h, int nid, nodemask_t *noretry)
{
	nodemask_t only = nodemask_of_node(nid);
	struct folio *folio;
	struct scope scope;

	/* By this scope, zero_once knows that a worker's page is for the pool. */
	scope_open(&scope, SCOPE_NEW_PAGE, h);
	folio = call_original(alloc_pool_huge_folio)(h, &only, noretry, &nid);
	scope_close(&scope);
	return folio;
}

int lists_grow_start(struct reason *why)
{
	static const struct hook hooks[] = {
		HOOK(__nr_hugepages_store_common),
		HOOK(alloc_pool_huge_folio),
		HOOK(prep_and_add_allocated_folios),
		{},
	};

	return hooks_install(HOOK_TABLES(hooks), &installed, why);
}

void lists_grow_stop(void)
{
	hooks_remove(installed);
}

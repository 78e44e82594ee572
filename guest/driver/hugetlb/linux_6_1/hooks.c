// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux 6.1 optimises and restores one huge page at a time, and the loops that do so are
 * inlined. Hooks on the outer functions open a scope; hooks on the per-page functions gather
 * batches. A batch always ends inside the kernel's loop, under the same resize_lock.
 */
#include <linux/memory.h>
#include <linux/sched/signal.h>

#include "core/stats.h"
#include "hugetlb/deferred_free.h"
#include "hugetlb/grow.h"
#include "hugetlb/hold.h"
#include "hugetlb/linux_6_1/gigantic.h"
#include "hugetlb/linux_6_1/release.h"
#include "hugetlb/linux_6_1/vmemmap_optimize.h"
#include "hugetlb/static_key.h"
#include "hugetlb/surplus.h"
#include "hugetlb/zero/marks.h"
#include "hugetlb/linux_6_1/vmemmap.h"

DEFINE_KERNEL_CALL(struct page *, alloc_fresh_huge_page,
		   (struct hstate * h, gfp_t gfp, int nid, nodemask_t *allowed,
		    nodemask_t *noretry));

/* A resize or a demotion: both hand new pages to the pool with free_huge_page(). */
struct growth {
	struct scope scope;
	/* The page whose optimisation has just been skipped, until free_huge_page() gets it. */
	struct page *newest;
	/* Pages that count in the pool's total, but are on no free list yet. */
	struct list_head held;
	unsigned int held_count;
	/*
	 * The pool of the held pages. Set from hold_try_begin() to hold_end(), and NULL otherwise.
	 */
	struct hstate *held_pool;
	/* For a resize: the persistent pages wanted, on the node if one is named. */
	unsigned long target;
	int nid;
	nodemask_t workers_noretry;
	/*
	 * HVO was off when the batch began, so the key is not held, and the batch is not optimised.
	 */
	bool plain;
};

static void give_to_pool(struct folio *folio);

static void optimize(struct hstate *h, struct list_head *folios)
{
	vmemmap_optimize(list_as_run(h, folios));
}

static void growth_open(struct growth *growth, enum scope_kind kind, struct hstate *h)
{
	*growth = (struct growth){ .held = LIST_HEAD_INIT(growth->held) };
	scope_open(&growth->scope, kind, h);
}

static struct growth *growth_of(struct scope *scope)
{
	if (!scope || (scope->kind != SCOPE_RESIZE && scope->kind != SCOPE_DEMOTE))
		return NULL;
	return container_of(scope, struct growth, scope);
}

static void give_held_to_pool(struct growth *growth)
{
	struct folio *folio, *next;

	if (!growth->held_pool)
		return;

	if (!growth->plain)
		optimize(growth->held_pool, &growth->held);
	list_for_each_entry_safe(folio, next, &growth->held, lru) {
		list_del_init(&folio->lru);
		give_to_pool(folio);
	}
	growth->held_count = 0;
	growth->held_pool = NULL;
	hold_end();
}

/*
 * Memory hot-plug runs one notifier at a time. It can cancel an offlining that we never saw begin.
 */
static void set_offlining(bool now)
{
	static bool offlining;

	/* The kernel gives up offlining at a signal, and so must this wait. */
	if (now && !offlining)
		hold_forbid(true);
	else if (!now && offlining)
		hold_allow();
	offlining = now;
}

/* Offlining can dissolve a stock kernel's new pages at once. It has to wait for held ones. */
static int follow_offlining(struct notifier_block *block, unsigned long action, void *range)
{
	set_offlining(action == MEM_GOING_OFFLINE);
	return NOTIFY_OK;
}

static struct notifier_block memory_notifier = { .notifier_call = follow_offlining };

/* Optimising */

/* Whether the task's batch will optimise this new page. */
static bool collect(struct hstate *h, struct page *head)
{
	struct scope *scope = scope_current();
	struct growth *growth = growth_of(scope);

	/* Allocating a gigantic page can make new small ones, to replace those in its way. */
	if (!scope || !scope->collecting || (scope->h != h && scope->kind != SCOPE_DEMOTE))
		return false;
	if (!growth)
		return true;
	if (!growth->held_pool && !hold_try_begin())
		return false;

	growth->newest = head;
	growth->held_pool = h;
	return true;
}

DEFINE_HOOK(void, hugetlb_vmemmap_optimize, (struct hstate * h, struct page *head), (h, head))
{
	if (collect(h, head))
		return;

	/* A page that comes alone, as at a fault, is about to be used and needs its own flush. */
	if (hvo_is_batching())
		vmemmap_optimize((struct folio_run){ h, page_folio(head), 1 });
	else
		call_original(hugetlb_vmemmap_optimize)(h, head);
}

static bool ends_gigantic_page(struct hstate *h, struct page *page)
{
	return IS_ALIGNED(page_to_pfn(page) + pages_per_huge_page(h), PUD_SIZE >> PAGE_SHIFT);
}

DEFINE_HOOK(void, free_huge_page, (struct page * page), (page))
{
	struct growth *growth = growth_of(scope_current());

	/* A page for the pool comes here too, but on no list, and must keep its record. */
	if (!list_empty(&page->lru))
		marks_forget(page_folio(page));

	if (!growth || growth->newest != page) {
		call_original(free_huge_page)(page);
		return;
	}

	growth->newest = NULL;
	list_add_tail(&page->lru, &growth->held);
	growth->held_count++;
	if (growth->scope.kind == SCOPE_DEMOTE && ends_gigantic_page(growth->held_pool, page))
		give_held_to_pool(growth);
}

static void give_to_pool(struct folio *folio)
{
	call_original(free_huge_page)(&folio->page);
}

/* An estimate will do: the kernel's loop goes on after too few pages, and frees any too many. */
static unsigned long pages_to_come(const struct growth *growth, struct hstate *h)
{
	long persistent;

	if (signal_pending(current) || hold_must_end())
		return 0;

	/* A surplus page changes both counters, so one of them alone would mislead. */
	spin_lock_irq(pool_lock);
	persistent = (long)((growth->nid == NUMA_NO_NODE ? h->nr_huge_pages :
							   h->nr_huge_pages_node[growth->nid]) -
			    h->surplus_huge_pages);
	spin_unlock_irq(pool_lock);

	if (persistent >= 0 && persistent >= growth->target)
		return 0;
	return min_t(unsigned long, growth->target, LONG_MAX) - persistent;
}

/*
 * The page counts in the pool's total at once, so the resizing task must be inside
 * hold_try_begin().
 */
static struct folio *alloc_for_pool(struct hstate *h, int nid, nodemask_t *noretry)
{
	nodemask_t only = nodemask_of_node(nid);
	struct scope scope;
	struct page *page;

	if (hold_must_end())
		return NULL;

	scope_open(&scope, SCOPE_NEW_PAGE, h);
	scope.collecting = true;
	page = kernel_call(alloc_fresh_huge_page)(h, htlb_alloc_mask(h) | __GFP_THISNODE, nid,
						  &only, noretry);
	scope_close(&scope);
	return (struct folio *)page;
}

static int start_workers(struct reason *why)
{
	static const struct symbol allocate = KERNEL_FUNCTION(alloc_fresh_huge_page);
	static const struct layout layouts[] = { OFFSET_OF(hstate, next_nid_to_alloc), {} };

	return symbols_bind(&allocate, 1, why) ?: kernel_types_check_layouts(layouts, why);
}

/* Holds a batch of the pages that the task and its workers can get. False if they got none. */
static bool hold_batch_from_workers(struct growth *growth, struct hstate *h,
				    const nodemask_t *allowed, nodemask_t *noretry)
{
	if (!hold_try_begin())
		return false;

	growth->held_count =
		grow_with_workers(h, pages_to_come(growth, h), batch_limit(h), allowed,
				  &growth->workers_noretry, &h->next_nid_to_alloc, &growth->held);
	if (!growth->held_count) {
		hold_end();
		return false;
	}
	growth->held_pool = h;
	/* Optimising the batch frees memory, so trying hard is worthwhile again on every node. */
	if (!growth->plain) {
		nodes_clear(*noretry);
		nodes_clear(growth->workers_noretry);
	}
	return true;
}

/*
 * The kernel asks for one page and gets a batch. Its loop notices, as it reads the pool's counters.
 */
DEFINE_HOOK(int, alloc_pool_huge_page,
	    (struct hstate * h, nodemask_t *allowed, nodemask_t *noretry), (h, allowed, noretry))
{
	struct growth *growth = growth_of(scope_find(SCOPE_RESIZE, h));
	int allocated;

	if (!growth)
		return call_original(alloc_pool_huge_page)(h, allowed, noretry);

	growth->plain = !hvo_is_enabled();
	if (!growth->plain)
		hvo_key_hold();
	if (hold_batch_from_workers(growth, h, allowed, noretry)) {
		give_held_to_pool(growth);
		return 1;
	}
	if (growth->plain)
		return call_original(alloc_pool_huge_page)(h, allowed, noretry);

	growth->scope.collecting = true;
	do {
		cond_resched();
		allocated = call_original(alloc_pool_huge_page)(h, allowed, noretry);
	} while (allocated && growth->held_count < batch_limit(h) && pages_to_come(growth, h));
	growth->scope.collecting = false;

	/*
	 * A stock kernel would have freed this batch's vmemmap by now, so the loop must try again.
	 */
	if (!allocated && growth->held_count) {
		if (noretry)
			nodes_clear(*noretry);
		allocated = 1;
	}
	give_held_to_pool(growth);
	return allocated;
}

DEFINE_HOOK(ssize_t, __nr_hugepages_store_common,
	    (bool obey_policy, struct hstate *h, int nid, unsigned long count, size_t length),
	    (obey_policy, h, nid, count, length))
{
	struct growth growth;
	ssize_t result;

	if (!hvo_is_batching())
		return call_original(__nr_hugepages_store_common)(obey_policy, h, nid, count,
								  length);

	growth_open(&growth, SCOPE_RESIZE, h);
	growth.target = count;
	growth.nid = nid;
	result = call_original(__nr_hugepages_store_common)(obey_policy, h, nid, count, length);
	scope_close(&growth.scope);
	return result;
}

DEFINE_HOOK(ssize_t, demote_store,
	    (struct kobject * kobj, struct kobj_attribute *file, const char *text, size_t length),
	    (kobj, file, text, length))
{
	struct growth growth;
	ssize_t result;

	if (!hvo_is_batching() || !hvo_is_enabled())
		return call_original(demote_store)(kobj, file, text, length);

	hvo_key_hold();
	growth_open(&growth, SCOPE_DEMOTE, NULL);
	growth.scope.collecting = true;
	result = call_original(demote_store)(kobj, file, text, length);
	give_held_to_pool(&growth);
	scope_close(&growth.scope);
	return result;
}

/* Reservations */

DEFINE_HOOK(struct page *, alloc_surplus_huge_page,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	return (struct page *)surplus_alloc(h, gfp, nid, nodes);
}

static struct folio *alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
{
	return (struct folio *)call_original(alloc_surplus_huge_page)(h, gfp, nid, nodes);
}

/* Freeing */

/* Whether @link is the lru of a huge page of @h. A list's head is not, wherever it lies. */
static bool links_huge_page(struct hstate *h, const struct list_head *link)
{
	struct page *page = list_entry(link, struct page, lru);

	if (!is_vmemmap_address((unsigned long)page) ||
	    !IS_ALIGNED((unsigned long)page - VMEMMAP_START, vmemmap_size(h)))
		return false;
	return PageHead(page) && compound_order(page) == huge_page_order(h);
}

/*
 * Inside a scope, the kernel frees that pool's pages from a list, with one call for each. So the
 * pages that it will free next can be found by following the links from @first.
 */
static unsigned int count_ahead(struct hstate *h, struct folio *first)
{
	const struct list_head *next = first->lru.next;
	unsigned int count = 1;

	while (count < batch_limit(h) && next != &first->lru && links_huge_page(h, next)) {
		next = next->next;
		count++;
	}
	return count;
}

/*
 * Restores up to @count pages from @folio on, so that the kernel has only to free them, and returns
 * how many. If not even the first can be restored, it counts as one: the kernel then tries again
 * itself, and keeps it as a surplus page if that fails.
 */
static unsigned int restore_run(struct hstate *h, struct folio *folio, unsigned int count)
{
	struct folio_run run = { h, folio, count };

	run.count = vmemmap_restore(&run);
	if (!run.count) {
		stat_add(STAT_RESTORE_NO_MEMORY, !folio_test_hugetlb_raw_hwp_unreliable(folio));
		run.count = 1;
	}
	pool_exit(&run, true);
	return run.count;
}

DEFINE_HOOK(void, update_and_free_page, (struct hstate * h, struct page *page, bool atomic),
	    (h, page, atomic))
{
	struct scope *scope = atomic ? NULL : scope_current();
	struct folio *folio = page_folio(page);

	if (scope && scope->h == h && !scope->collecting) {
		if (!scope->restored_ahead)
			scope->restored_ahead = restore_run(h, folio, count_ahead(h, folio));
		scope->restored_ahead--;
	} else if (hvo_is_batching()) {
		if (!atomic)
			restore_run(h, folio, 1);
		else if (!HPageVmemmapOptimized(page)) /* others come back through free_list() */
			pool_exit(&(struct folio_run){ h, folio, 1 }, false);
	}
	if (!release_restored(h, page) && !gigantic_free(h, page, !atomic))
		call_original(update_and_free_page)(h, page, atomic);
}

static void free_list(struct hstate *h, struct list_head *folios)
{
	struct folio *folio, *next;
	struct scope scope;

	scope_open(&scope, SCOPE_FREE, h);
	list_for_each_entry_safe(folio, next, folios, lru) {
		update_and_free_page_wrapper(h, &folio->page, false);
		cond_resched();
	}
	scope_close(&scope);
}

static int start(struct reason *why)
{
	int error;

	if (!hvo_key_exists())
		return refuse(why, -ENOENT, "the kernel has no symbol for HVO's static key");

	error = vmemmap_bind(why) ?: release_bind(why);
	if (!error)
		register_memory_notifier(&memory_notifier);
	return error;
}

static void stop(void)
{
	unregister_memory_notifier(&memory_notifier);
	set_offlining(false);
}

static const struct hook hooks[] = {
	HOOK(__nr_hugepages_store_common), HOOK(demote_store),
	HOOK(alloc_pool_huge_page),	   HOOK(alloc_surplus_huge_page),
	HOOK(hugetlb_vmemmap_optimize),	   HOOK(free_huge_page),
	HOOK(update_and_free_page),	   {},
};

static const struct layout layouts[] = {
	OFFSET_OF(page, compound_head),
	OFFSET_OF(page, index),
	OFFSET_OF(page, mapping),
	OFFSET_OF(page, compound_dtor),
	OFFSET_OF(page, compound_order),
	OFFSET_OF(page, compound_mapcount),
	OFFSET_OF(page, compound_pincount),
	OFFSET_OF(page, compound_nr),
	VALUE_OF(compound_dtor_id, NULL_COMPOUND_DTOR),
	VALUE_OF(compound_dtor_id, COMPOUND_PAGE_DTOR),
	SIZE_OF(zone),
	OFFSET_OF(zone, lock),
	{},
};

const struct hugetlb_ops folder_ops = {
	.hooks = HOOK_TABLES(hooks, surplus_hooks, deferred_free_hooks, hold_hooks),
	.layouts = layouts,

	.start = start,
	.stop = stop,
	.start_workers = start_workers,
	.start_gigantic = gigantic_start,
	.stop_gigantic = gigantic_stop,

	.alloc_for_pool = alloc_for_pool,
	.alloc_surplus = alloc_surplus,
	.optimize = optimize,
	.give_to_pool = give_to_pool,
	.free = free_list,
};

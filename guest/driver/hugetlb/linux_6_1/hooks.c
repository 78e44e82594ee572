// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux 6.1 optimises and restores one huge page at a time, and the loops that do so are
 * inlined. Hooks on the outer functions open a scope; hooks on the per-page functions gather
 * batches. A batch always ends inside the kernel's loop, under the same resize_lock.
 */
#include <linux/bootmem_info.h>
#include <linux/memory.h>
#include <linux/sched/signal.h>

#include "core/stats.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/grow.h"
#include "hugetlb/hold.h"
#include "hugetlb/linux_6_1/gigantic.h"
#include "hugetlb/linux_6_1/release.h"
#include "hugetlb/linux_6_1/vmemmap_optimize.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"
#include "hugetlb/linux_6_1/vmemmap.h"
#include "hugetlb/linux_6_1/vmemmap_pages.h"

DEFINE_KERNEL_CALL(void, put_page_bootmem, (struct page * page));
DEFINE_KERNEL_CALL(struct page *, alloc_fresh_huge_page,
		   (struct hstate * h, gfp_t gfp, int nid, nodemask_t *allowed,
		    nodemask_t *exhausted));

/* A resize or a demotion: both hand new pages to the pool with free_huge_page(). */
struct growth {
	struct scope scope;
	/* The page whose optimisation has just been left out. */
	struct page *newest;
	/* Pages that count in the pool's total, but are on no free list yet. */
	struct list_head held;
	unsigned int held_count;
	/* Their pool. Set from hold_try_begin() to hold_end(), and NULL otherwise. */
	struct hstate *held_pool;
	/* For a resize: the persistent pages wanted, on the node if one is named. */
	unsigned long target;
	int nid;
	/* The batch began with HVO off, and so without series_prepare(). */
	bool plain;
};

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

static void publish_held(struct growth *growth)
{
	struct folio *folio, *next;

	if (!growth->held_pool)
		return;

	if (!growth->plain)
		series_optimize(growth->held_pool, &growth->held);
	list_for_each_entry_safe(folio, next, &growth->held, lru) {
		list_del_init(&folio->lru);
		series_publish(folio);
	}
	growth->held_count = 0;
	growth->held_pool = NULL;
	hold_end();
}

/* Memory hot-plug runs one notifier at a time, and can cancel what it has not announced to us. */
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

/* A stock kernel's new pages are free at once, so offlining can dissolve them. */
static int follow_offlining(struct notifier_block *block, unsigned long action, void *range)
{
	set_offlining(action == MEM_GOING_OFFLINE);
	return NOTIFY_OK;
}

static struct notifier_block memory_notifier = { .notifier_call = follow_offlining };

/* Optimising */

void series_optimize(struct hstate *h, struct list_head *folios)
{
	struct folio_run run = { h, list_first_entry(folios, struct folio, lru) };
	struct folio *folio;

	list_for_each_entry(folio, folios, lru)
		run.count++;
	vmemmap_optimize(run);
}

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

	if (!growth || growth->newest != page) {
		call_original(free_huge_page)(page);
		return;
	}

	growth->newest = NULL;
	list_add_tail(&page->lru, &growth->held);
	growth->held_count++;
	if (growth->scope.kind == SCOPE_DEMOTE && ends_gigantic_page(growth->held_pool, page))
		publish_held(growth);
}

void series_publish(struct folio *folio)
{
	call_original(free_huge_page)(&folio->page);
}

/* The kernel's loop decides in the end, and frees any page beyond its target. */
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

/* It counts in the pool's total at once, so the task that wants it has to hold it. */
struct folio *series_alloc_new(struct hstate *h, int nid, nodemask_t *exhausted)
{
	nodemask_t only = nodemask_of_node(nid);
	struct scope scope;
	struct page *page;

	if (hold_must_end())
		return NULL;

	scope_open(&scope, SCOPE_NEW_PAGE, h);
	scope.collecting = true;
	page = kernel_call(alloc_fresh_huge_page)(h, htlb_alloc_mask(h) | __GFP_THISNODE, nid,
						  &only, exhausted);
	scope_close(&scope);
	return (struct folio *)page;
}

int series_grow_start(struct reason *why)
{
	static const struct symbol allocate = KERNEL_FUNCTION(alloc_fresh_huge_page);
	static const struct layout layouts[] = { OFFSET_OF(hstate, next_nid_to_alloc), {} };

	return symbols_bind(&allocate, 1, why) ?: kernel_types_check_layouts(layouts, why);
}

void series_grow_stop(void)
{
	/* The hook below serves for this too. */
}

/* Begins a batch with what a crew can get, if anything. */
static bool grow_with_crew(struct growth *growth, struct hstate *h, const nodemask_t *allowed,
			   nodemask_t *exhausted)
{
	if (!hold_try_begin())
		return false;

	growth->held_count = grow_ahead(h, pages_to_come(growth, h), allowed, exhausted,
					&h->next_nid_to_alloc, &growth->held);
	if (!growth->held_count) {
		hold_end();
		return false;
	}
	growth->held_pool = h;
	/* The batch frees vmemmap that the kernel would have had by now, so it may try hard again. */
	if (!growth->plain)
		nodes_clear(*exhausted);
	return true;
}

/* The kernel asks for one page, and gets a batch. Its loop goes by the pool's counters. */
DEFINE_HOOK(int, alloc_pool_huge_page,
	    (struct hstate * h, nodemask_t *allowed, nodemask_t *exhausted),
	    (h, allowed, exhausted))
{
	struct growth *growth = growth_of(scope_find(SCOPE_RESIZE, h));
	int allocated;

	if (!growth)
		return call_original(alloc_pool_huge_page)(h, allowed, exhausted);

	growth->plain = !hvo_is_enabled();
	if (!growth->plain)
		series_prepare();
	if (grow_with_crew(growth, h, allowed, exhausted)) {
		publish_held(growth);
		return 1;
	}
	if (growth->plain)
		return call_original(alloc_pool_huge_page)(h, allowed, exhausted);

	growth->scope.collecting = true;
	do {
		cond_resched();
		allocated = call_original(alloc_pool_huge_page)(h, allowed, exhausted);
	} while (allocated && growth->held_count < batch_limit(h) && pages_to_come(growth, h));
	growth->scope.collecting = false;

	/* The batch frees vmemmap that the kernel would have had by now, so let it try again. */
	if (!allocated && growth->held_count) {
		if (exhausted)
			nodes_clear(*exhausted);
		allocated = 1;
	}
	publish_held(growth);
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

	series_prepare();
	growth_open(&growth, SCOPE_DEMOTE, NULL);
	growth.scope.collecting = true;
	result = call_original(demote_store)(kobj, file, text, length);
	publish_held(&growth);
	scope_close(&growth.scope);
	return result;
}

/* Reservations */

DEFINE_HOOK(struct page *, alloc_surplus_huge_page,
	    (struct hstate * h, gfp_t gfp, int nid, nodemask_t *nodes), (h, gfp, nid, nodes))
{
	return (struct page *)surplus_alloc(h, gfp, nid, nodes);
}

struct folio *series_alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes)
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
 * In a scope for their pool the kernel frees pages off a list, one call each, so the pages to
 * come can be read from the first.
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
 * Restores a run that starts at @folio, so that the kernel finds nothing to do for its pages but
 * to free them. Returns its length. A first page that cannot be restored is a run of its own: the
 * kernel tries again, and keeps it as a surplus page if that fails.
 */
static unsigned int prepare_run(struct hstate *h, struct folio *folio, unsigned int count)
{
	struct folio_run run = { h, folio, count };

	run.count = vmemmap_restore(&run, true);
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
		if (!scope->prepared)
			scope->prepared = prepare_run(h, folio, count_ahead(h, folio));
		scope->prepared--;
	} else if (hvo_is_batching()) {
		if (!atomic)
			prepare_run(h, folio, 1);
		else if (!HPageVmemmapOptimized(page)) /* or else it comes to the worker */
			pool_exit(&(struct folio_run){ h, folio, 1 }, false);
	}
	if (!release_restored(h, page) && !gigantic_free(h, page, !atomic))
		call_original(update_and_free_page)(h, page, atomic);
}

void series_free(struct hstate *h, struct list_head *folios)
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

void series_free_boot_vmemmap(struct page *page)
{
	if (page->index == SECTION_INFO || page->index == MIX_SECTION_INFO)
		kernel_call(put_page_bootmem)(page);
}

void series_count_vmemmap(long pages)
{
	/* This series keeps no such count. */
}

int series_bind(struct reason *why)
{
	static const struct symbol put = KERNEL_FUNCTION(put_page_bootmem);

	return symbols_bind(&put, 1, why) ?: vmemmap_bind(why) ?: release_bind(why);
}

void series_start(void)
{
	register_memory_notifier(&memory_notifier);
}

void series_stop(void)
{
	unregister_memory_notifier(&memory_notifier);
	set_offlining(false);
	vmemmap_drop_key();
}

void series_prepare(void)
{
	vmemmap_hold_key();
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

const struct series series = {
	.hooks = HOOK_TABLES(hooks, surplus_hooks, free_worker_hooks, hold_hooks),
	.layouts = layouts,
	.searches_apart_from = KERNEL_VERSION(6, 1, 194),
};

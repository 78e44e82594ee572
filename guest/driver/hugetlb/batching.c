// SPDX-License-Identifier: GPL-2.0-only
#include "core/support.h"
#include "core/trace.h"
#include "hugetlb/batching.h"
#include "hugetlb/zero/marks.h"

DEFINE_STATIC_CALL_NULL(pvflush_exit_watcher, pool_exit);

const struct hugetlb_ops *hugetlb_ops;
spinlock_t *pool_lock;

static bool *sysctl_enabled;
static bool batching;

static const struct layout layouts[] = {
	SIZE_OF(page),
	OFFSET_OF(page, flags),
	OFFSET_OF(page, lru),
	OFFSET_OF(page, private),
	OFFSET_OF(page, _refcount),
	VALUE_OF(pageflags, PG_head),
	VALUE_OF(pageflags, __NR_PAGEFLAGS),

	SIZE_OF(folio),
	OFFSET_OF(folio, lru),
	OFFSET_OF(folio, mapping),
	OFFSET_OF(folio, private),
	VALUE_OF(hugetlb_page_flags, HPG_vmemmap_optimized),
	VALUE_OF(hugetlb_page_flags, HPG_raw_hwp_unreliable),

	SIZE_OF(hstate),
	OFFSET_OF(hstate, order),
	OFFSET_OF(hstate, nr_huge_pages),
	OFFSET_OF(hstate, free_huge_pages),
	OFFSET_OF(hstate, resv_huge_pages),
	OFFSET_OF(hstate, surplus_huge_pages),
	OFFSET_OF(hstate, nr_huge_pages_node),
	{},
};

int batching_bind(struct reason *why)
{
	static const struct symbol variables[] = {
		KERNEL_VARIABLE("hugetlb_lock", pool_lock),
		KERNEL_VARIABLE("vmemmap_optimize_enabled", sysctl_enabled),
	};
	int error = support_check_hugetlb(why);

	error = error ?: symbols_bind(variables, ARRAY_SIZE(variables), why);
	error = error ?: kernel_types_check_layouts(layouts, why);
	return error ?: kernel_types_check_layouts(hugetlb_ops->layouts, why);
}

bool hvo_is_batching(void)
{
	/* Pairs with the release below: a wrapper that sees true finds every hook in place. */
	return smp_load_acquire(&batching);
}

void hvo_set_batching(bool on)
{
	smp_store_release(&batching, on);
}

int hvo_require_batching(struct reason *why)
{
	if (!hvo_is_batching())
		return refuse(why, -ENODEV, "it needs the hooks of the feature hvo");
	return 0;
}

bool hvo_is_enabled(void)
{
	return READ_ONCE(*sysctl_enabled);
}

void hvo_set_enabled(bool on)
{
	/* The sysctl's own handler does no more than this store. */
	WRITE_ONCE(*sysctl_enabled, on);
}

struct folio_count count_folios(struct list_head *folios)
{
	struct folio_count count = { 0 };
	struct folio *folio;

	list_for_each_entry(folio, folios, lru) {
		count.total++;
		count.optimized += folio_test_hugetlb_vmemmap_optimized(folio);
		cond_resched();
	}
	return count;
}

struct folio_run list_as_run(struct hstate *h, struct list_head *folios)
{
	return (struct folio_run){ h, list_first_entry(folios, struct folio, lru),
				   count_folios(folios).total };
}

void pool_exit(const struct folio_run *run, bool may_sleep)
{
	struct folio *folio;

	might_sleep_if(may_sleep);
	/* A new page can be freed without ever having joined its pool. */
	for_each_run_folio(folio, run)
		marks_forget(folio);
	trace_pvflush_pool_exit(huge_page_order(run->h), run->count);
	static_call_cond(pvflush_exit_watcher)(run, may_sleep);
}

void pool_exit_watch(typeof(pool_exit) *watcher)
{
	static_call_update(pvflush_exit_watcher, watcher);
}

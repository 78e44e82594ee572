// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux 7.3 has the list functions of folio_lists.h. Its HVO needs neither a static key nor a
 * grace period, so flushes are all that there is to share, and the kernel does all remapping.
 */
#include "core/stats.h"
#include "hugetlb/batching.h"
#include "hugetlb/lists/optimize.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/hold.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"

DEFINE_KERNEL_CALL(int, hugetlb_vmemmap_restore_folio, (struct hstate * h, struct folio *folio));

/* A list takes two flushes of the whole TLB, and a page one of a short range. */
const unsigned int series_short_list = 2;

DEFINE_HOOK(long, hugetlb_vmemmap_restore_folios,
	    (struct hstate * h, struct list_head *folios, struct list_head *done),
	    (h, folios, done))
{
	struct folio *first = list_first_entry(folios, struct folio, lru);
	long restored = 0, rest;

	if (!hvo_is_batching())
		return call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);

	/* The kernel's worker would flush only the range of a lone page, and so must ours. */
	if (list_is_singular(folios) && folio_test_hugetlb_vmemmap_optimized(first)) {
		rest = kernel_call(hugetlb_vmemmap_restore_folio)(h, first);
		if (rest)
			goto failed;
		restored = 1;
	}

	rest = call_original(hugetlb_vmemmap_restore_folios)(h, folios, done);
	if (rest < 0)
		goto failed;
	stat_batch(BATCH_RESTORE, huge_page_order(h), restored + rest);
	return restored + rest;

failed:
	stat_add(STAT_RESTORE_NO_MEMORY, 1);
	return rest;
}

int series_bind(struct reason *why)
{
	static const struct symbol restore = KERNEL_FUNCTION(hugetlb_vmemmap_restore_folio);

	return symbols_bind(&restore, 1, why) ?: folio_lists_bind(why);
}

static const struct hook hooks[] = { HOOK(hugetlb_vmemmap_restore_folios), {} };
static const struct layout layouts[] = { OFFSET_OF(page, compound_info), {} };

const struct series series = {
	.hooks = HOOK_TABLES(hooks, folio_list_hooks, surplus_hooks, free_worker_hooks, hold_hooks),
	.layouts = layouts,
	/* hugetlb_vmemmap_optimize_folios() is only a jump to the first. */
	.flushers = { "__hugetlb_vmemmap_optimize_folios", "hugetlb_vmemmap_restore_folios" },
	.searches_apart_from = KERNEL_VERSION(7, 3, 7),
};

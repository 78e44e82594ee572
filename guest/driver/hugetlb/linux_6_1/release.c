// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/page-isolation.h>

#include "shared/kernel/symbols.h"
#include "hugetlb/linux_6_1/release.h"
#include "hugetlb/linux_6_1/vmemmap.h"

DEFINE_KERNEL_CALL(unsigned long, get_pfnblock_flags_mask,
		   (const struct page *page, unsigned long pfn, unsigned long mask));

int release_bind(struct reason *why)
{
	static const struct symbol get_flags = KERNEL_FUNCTION(get_pfnblock_flags_mask);

	return symbols_bind(&get_flags, 1, why);
}

/* While a pageblock is isolated, its type does not tell whether it is CMA's. */
static bool may_belong_to_cma(struct page *head)
{
	unsigned long type;

	if (!IS_ENABLED(CONFIG_CMA))
		return false;

	type = kernel_call(get_pfnblock_flags_mask)(head, page_to_pfn(head), MIGRATETYPE_MASK);
	return is_migrate_cma(type) || is_migrate_isolate((int)type);
}

bool release_from_hugetlb(struct hstate *h, struct page *head)
{
	unsigned long irq_flags;

	if (PageHWPoison(head) || may_belong_to_cma(head))
		return false;

	/*
	 * Memory-failure handling marks the head of a hugetlb page under this lock. Once the page
	 * is hugetlb no longer, it marks the small page that failed.
	 */
	spin_lock_irqsave(pool_lock, irq_flags);
	set_compound_page_dtor(head,
			       hstate_is_gigantic(h) ? NULL_COMPOUND_DTOR : COMPOUND_PAGE_DTOR);
	spin_unlock_irqrestore(pool_lock, irq_flags);
	return !PageHWPoison(head);
}

/* Restored tails are modelled on the tails in the kept page, so only those need a look. */
static bool kept_tails_are_clean(const struct page *head)
{
	unsigned long flags = 0;

	for (unsigned int i = 1; i < STRUCTS_PER_PAGE; i++)
		flags |= head[i].flags;
	return !(flags & LEFTOVER_FLAGS);
}

bool release_restored(struct hstate *h, struct page *head)
{
	/*
	 * A page that leaves the pool without HVO stops being PageHuge() at once. So a page that
	 * still is has been restored since, or is a new one that the pool did not need. Both have
	 * clean tails.
	 */
	if (hstate_is_gigantic(h) || !PageHuge(head) || HPageVmemmapOptimized(head))
		return false;
	if (!kept_tails_are_clean(head) || !release_from_hugetlb(h, head))
		return false;

	/* Atomically, so that a poison flag that is being set is not lost. */
	set_mask_bits(&head->flags, LEFTOVER_FLAGS, 0);
	__free_pages(head, huge_page_order(h));
	return true;
}

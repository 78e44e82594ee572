// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hugetlb.h>
#include <linux/mm.h>
#include <linux/page-isolation.h>

#include "batching.h"
#include "gigantic.h"
#include "stats.h"

/*
 * The page allocator takes nothing above order 10. Even that is too much: it looks at the type
 * of the first pageblock alone, while the second may be isolated.
 */
#define BLOCK_ORDER pageblock_order
#define BLOCK_PAGES pageblock_nr_pages

/* What use as a huge page can leave behind, and the page allocator would report. */
#define LEFTOVER_FLAGS                                                                       \
	(BIT(PG_active) | BIT(PG_dirty) | BIT(PG_error) | BIT(PG_locked) | BIT(PG_private) | \
	 BIT(PG_referenced) | BIT(PG_writeback))

DEFINE_KERNEL_CALL(unsigned long, get_pfnblock_flags_mask,
		   (const struct page *page, unsigned long pfn, unsigned long mask));

static spinlock_t *pool_lock;
static bool enabled;

/* While a pageblock is isolated, its type does not tell whether it is CMA's. */
static bool may_belong_to_cma(struct page *head)
{
	unsigned long type;

	if (!IS_ENABLED(CONFIG_CMA))
		return false;

	type = kernel_call(get_pfnblock_flags_mask)(head, page_to_pfn(head), MIGRATETYPE_MASK);
	return is_migrate_cma(type) || is_migrate_isolate((int)type);
}

/*
 * Memory-failure handling marks the head of a hugetlb page under this lock. Once the page is
 * hugetlb no longer, it marks the small page that failed.
 */
static void leave_hugetlb(struct page *head)
{
	unsigned long irq_flags;

	spin_lock_irqsave(pool_lock, irq_flags);
	set_compound_page_dtor(head, NULL_COMPOUND_DTOR);
	spin_unlock_irqrestore(pool_lock, irq_flags);
}

/* If this succeeds, no one else holds a reference to any part of the page, or can take one. */
static bool take_over(struct page *head)
{
	if (PageHWPoison(head) || may_belong_to_cma(head))
		return false;

	leave_hugetlb(head);
	return !PageHWPoison(head) && page_ref_freeze(head, 1);
}

/* Makes plain pages of a block, and returns the union of their flags. */
static unsigned long detach_block(struct page *block)
{
	unsigned long flags = 0;

	for (struct page *page = block; page < block + BLOCK_PAGES; page++) {
		flags |= page->flags;
		page->mapping = NULL;
		clear_compound_head(page);
	}
	return flags;
}

/* Atomically, so that a poison flag that is being set is not lost. */
static void clear_leftover_flags(struct page *block)
{
	for (struct page *page = block; page < block + BLOCK_PAGES; page++)
		set_mask_bits(&page->flags, LEFTOVER_FLAGS, 0);
}

static void free_frozen(struct page *page, unsigned int order)
{
	/* A release: whoever takes a speculative reference finds a plain page. */
	page_ref_unfreeze(page, 1);
	__free_pages(page, order);
}

static void free_block(struct page *block, unsigned long flags)
{
	if (flags & LEFTOVER_FLAGS)
		clear_leftover_flags(block);

	if (!(flags & __PG_HWPOISON)) {
		free_frozen(block, BLOCK_ORDER);
		return;
	}

	/* It has failed since take_over(). The allocator sets aside only single poisoned pages. */
	for (struct page *page = block; page < block + BLOCK_PAGES; page++)
		free_frozen(page, 0);
}

/* In the first tail, detach_block() clears these two together with the mapping. */
static_assert(offsetof(struct page, compound_pincount) == offsetof(struct page, mapping) &&
	      offsetofend(struct page, compound_nr) == offsetofend(struct page, mapping));

static void free_head_block(struct page *head)
{
	unsigned long flags;

	atomic_set(compound_mapcount_ptr(head), 0);
	set_compound_order(head, 0);
	flags = detach_block(head);
	__ClearPageHead(head);
	free_block(head, flags);
}

bool gigantic_free(struct hstate *h, struct page *head, bool may_sleep)
{
	/* Pairs with gigantic_start(). The tails of an optimised page are read-only. */
	if (!smp_load_acquire(&enabled) || !hstate_is_gigantic(h) || HPageVmemmapOptimized(head))
		return false;

	if (!take_over(head)) {
		stat_add(STAT_GIGANTIC_PIECEMEAL, 1);
		return false;
	}

	/* The head goes last: until then, a tail leads a PFN walker to a page that is frozen. */
	for (unsigned long first = BLOCK_PAGES; first < pages_per_huge_page(h);
	     first += BLOCK_PAGES) {
		free_block(head + first, detach_block(head + first));
		if (may_sleep)
			cond_resched();
	}
	free_head_block(head);
	stat_add(STAT_GIGANTIC_FREES, 1);
	return true;
}

int gigantic_start(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_VARIABLE("hugetlb_lock", pool_lock),
		KERNEL_FUNCTION(get_pfnblock_flags_mask),
	};
	int error;

	if (!hvo_is_batching())
		return refuse(why, -ENODEV, "it needs the hooks of the feature hvo");
	if (!gigantic_page_runtime_supported())
		return refuse(why, -EOPNOTSUPP, "the kernel is built never to free 1 GiB pages");

	error = symbols_bind(symbols, ARRAY_SIZE(symbols), why) ?: gigantic_search_start(why);
	if (!error)
		smp_store_release(&enabled, true);
	return error;
}

void gigantic_stop(void)
{
	/* The hook that calls us stops next, and waits for a free that has begun. */
	WRITE_ONCE(enabled, false);
	gigantic_search_stop();
}

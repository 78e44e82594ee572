// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hugetlb.h>
#include <linux/mm.h>

#include "hugetlb/batching.h"
#include "hugetlb/linux_6_1/gigantic.h"
#include "hugetlb/linux_6_1/release.h"
#include "core/stats.h"

/*
 * The page allocator takes nothing above order 10. Even that is too much: it looks at the type
 * of the first pageblock alone, while the second may be isolated.
 */
#define BLOCK_ORDER pageblock_order
#define BLOCK_PAGES pageblock_nr_pages

static bool enabled;

/* If this succeeds, no one else holds a reference to any part of the page, or can take one. */
static bool take_over(struct hstate *h, struct page *head)
{
	return release_from_hugetlb(h, head) && page_ref_freeze(head, 1);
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

	if (!take_over(h, head)) {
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
	int error;

	if (!hvo_is_batching())
		return refuse(why, -ENODEV, "it needs the hooks of the feature hvo");
	if (!gigantic_page_runtime_supported())
		return refuse(why, -EOPNOTSUPP, "the kernel is built never to free 1 GiB pages");

	error = gigantic_search_start(why);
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

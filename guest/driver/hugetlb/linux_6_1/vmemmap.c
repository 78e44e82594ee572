// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jump_label.h>

#include "shared/kernel/kernel_types.h"
#include "core/stats.h"
#include "shared/kernel/symbols.h"
#include "hugetlb/static_key.h"
#include "hugetlb/linux_6_1/vmemmap.h"
#include "hugetlb/linux_6_1/vmemmap_pages.h"

DEFINE_KERNEL_CALL(void, flush_tlb_kernel_range, (unsigned long start, unsigned long end));

struct mm_struct *kernel_mm;

int vmemmap_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_VARIABLE("init_mm", kernel_mm),
		KERNEL_FUNCTION(flush_tlb_kernel_range),
	};
	static const struct layout layouts[] = {
		VALUE_OF(pageflags, PG_reserved),
		OFFSET_OF(mm_struct, pgd),
		OFFSET_OF(mm_struct, page_table_lock),
		OFFSET_OF(mm_struct, mmap_lock),
		{},
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why) ?:
		       vmemmap_pages_bind(why)		       ?:
		       kernel_types_check_layouts(layouts, why);
}

void vmemmap_release(struct stale_vmemmap *stale)
{
	/* The flush hook, if it is in place, sends a range of the vmemmap to the hypercall. */
	if (stale->end)
		kernel_call(flush_tlb_kernel_range)(stale->start, stale->end);

	vmemmap_pages_free(&stale->pages);
	*stale = (struct stale_vmemmap)STALE_VMEMMAP_INIT(*stale);
}

/* Restoring */

#define WORDS_PER_STRUCT (sizeof(struct page) / sizeof(long))

/*
 * Only the first few tails have fields of their own, and they are in the page that was kept. All
 * that are restored are alike, so one of them is held in registers and nothing needs reading.
 */
static void fill_tails(struct page *structs, struct folio *folio)
{
	const unsigned long *model = (unsigned long *)folio_page(folio, STRUCTS_PER_PAGE - 1);
	unsigned long tail[WORDS_PER_STRUCT], *next = (unsigned long *)structs;

#pragma GCC unroll 8
	for (unsigned int word = 0; word < WORDS_PER_STRUCT; word++)
		tail[word] = model[word];

	/* The zone and the node stay. A flag of that one page must not spread to the others. */
	tail[offsetof(struct page, flags) / sizeof(long)] &= ~PAGEFLAGS_MASK;

	for (unsigned int i = 0; i < STRUCTS_PER_PAGE; i++)
#pragma GCC unroll 8
		for (unsigned int word = 0; word < WORDS_PER_STRUCT; word++)
			*next++ = tail[word];
}

static void unalias_tails(struct folio *folio, struct list_head *pages)
{
	unsigned long address = vmemmap_start(folio) + PAGE_SIZE;
	struct page *page;
	pte_t *pte = NULL;

	list_for_each_entry(page, pages, lru)
		fill_tails(page_address(page), folio);

	/* A CPU that finds a new PTE must find the tails behind it. */
	smp_wmb();

	mmap_read_lock(kernel_mm);
	list_for_each_entry(page, pages, lru) {
		pte = pte_at(address, pte);
		set_pte(pte, mk_pte(page, PAGE_KERNEL));
		address += PAGE_SIZE;
	}
	mmap_read_unlock(kernel_mm);
}

/* Gives a page its vmemmap back, if it is optimised, and adds what needs a flush to @stale. */
static bool restore_one(struct hstate *h, struct folio *folio, struct stale_vmemmap *stale)
{
	gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_THISNODE | __GFP_NOWARN;
	unsigned long start = vmemmap_start(folio), size = vmemmap_size(h);
	int nid = folio_nid(folio);
	LIST_HEAD(pages);

	if (!folio_test_hugetlb_vmemmap_optimized(folio))
		return true;
	/* A page whose poisoned parts are unknown is never freed. */
	if (folio_test_hugetlb_raw_hwp_unreliable(folio))
		return false;

	if (!stale->end)
		hvo_key_hold();
	/* Once a restored page waits to be freed, ending the batch is better than reclaim. */
	if (stale->end)
		gfp &= ~__GFP_DIRECT_RECLAIM;
	if (!vmemmap_pages_allocate(size / PAGE_SIZE, nid, gfp, &pages))
		return false;

	unalias_tails(folio, &pages);
	extend_stale_range(stale, start + PAGE_SIZE, start + size);
	return true;
}

/* Only after the flush: until then a CPU may still read an alias, and the flag tells it so. */
static void mark_restored(const struct folio_run *run)
{
	struct folio *folio;
	int restored = 0;

	for_each_run_folio(folio, run) {
		if (folio_test_hugetlb_vmemmap_optimized(folio)) {
			folio_clear_hugetlb_vmemmap_optimized(folio);
			/* hvo_key_hold() has another reference, so no text is patched. */
			static_branch_dec(&hugetlb_optimize_vmemmap_key);
			restored++;
		}
		cond_resched();
	}
	stat_batch(BATCH_RESTORE, huge_page_order(run->h), restored);
}

unsigned int vmemmap_restore(const struct folio_run *run)
{
	struct stale_vmemmap stale = STALE_VMEMMAP_INIT(stale);
	struct folio_run done = { run->h, run->first, 0 };
	struct folio *folio;

	for_each_run_folio(folio, run) {
		if (!restore_one(run->h, folio, &stale))
			break;
		done.count++;
		cond_resched();
	}

	if (stale.end) {
		vmemmap_release(&stale);
		mark_restored(&done);
	}
	return done.count;
}

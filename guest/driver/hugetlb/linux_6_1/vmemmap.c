// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jump_label.h>
#include <linux/spinlock.h>

#include "shared/kernel/kernel_types.h"
#include "core/stats.h"
#include "shared/kernel/symbols.h"
#include "hugetlb/static_key.h"
#include "hugetlb/workers.h"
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

/* A run of pages, as the caller and its workers restore it. */
struct restoration {
	/*
	 * Covers the other members once there are workers. Memory is allocated under it, so that
	 * the pages get theirs in list order: if it runs out, the kernel frees the first pages to
	 * make room for the rest. With a mutex, a worker that had lost its CPU could hold up the
	 * caller.
	 */
	spinlock_t lock;
	struct folio_run rest;
	/* The pages that have their memory, or need none. */
	struct folio_run done;
	struct stale_vmemmap stale;
	bool may_reclaim;
};

static bool allocate_vmemmap_of(struct restoration *restoration, struct folio *folio,
				struct list_head *pages)
{
	unsigned long start = vmemmap_start(folio), size = vmemmap_size(restoration->done.h);
	gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_THISNODE | __GFP_NOWARN;
	int nid = folio_nid(folio);

	INIT_LIST_HEAD(pages);
	if (!folio_test_hugetlb_vmemmap_optimized(folio))
		return true;

	hvo_key_hold();
	/* Once a restored page waits to be freed, ending the batch is better than reclaim. */
	if (restoration->stale.end || !restoration->may_reclaim)
		gfp &= ~__GFP_DIRECT_RECLAIM;

	/* A page whose poisoned parts are unknown is never freed. */
	if (folio_test_hugetlb_raw_hwp_unreliable(folio) ||
	    !vmemmap_pages_allocate(size / PAGE_SIZE, nid, gfp, pages))
		return false;

	extend_stale_range(&restoration->stale, start + PAGE_SIZE, start + size);
	return true;
}

/* Cuts off the next piece, and fills a list of @memory for each of its pages. */
static struct folio_run take_piece(struct restoration *restoration, struct list_head *memory)
{
	struct folio_run piece = cut_piece(&restoration->rest);
	unsigned int count = 0;
	struct folio *folio;

	for_each_run_folio(folio, &piece) {
		if (!allocate_vmemmap_of(restoration, folio, &memory[count])) {
			restoration->rest.count = 0;
			break;
		}
		count++;
	}
	piece.count = count;
	restoration->done.count += count;
	return piece;
}

static unsigned int remap_piece(struct folio_run piece, struct list_head *memory)
{
	struct folio *folio;

	for_each_run_folio(folio, &piece) {
		if (!list_empty(memory))
			unalias_tails(folio, memory);
		memory++;
	}
	return piece.count;
}

static void restore_piece_alone(struct restoration *restoration)
{
	struct list_head memory[PIECE_FOLIOS];

	remap_piece(take_piece(restoration, memory), memory);
	cond_resched();
}

/*
 * take_piece() no longer sleeps once a page has been restored: it has the key, and does not
 * reclaim.
 */
static unsigned int restore_shared_piece(void *work, int nid)
{
	struct restoration *restoration = work;
	struct list_head memory[PIECE_FOLIOS];
	struct folio_run piece;

	spin_lock(&restoration->lock);
	piece = take_piece(restoration, memory);
	spin_unlock(&restoration->lock);
	return remap_piece(piece, memory);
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

unsigned int vmemmap_restore(const struct folio_run *run, bool may_reclaim)
{
	struct restoration restoration = { .rest = *run,
					   .done = { run->h, run->first, 0 },
					   .stale = STALE_VMEMMAP_INIT(restoration.stale),
					   .may_reclaim = may_reclaim };
	unsigned int workers = workers_wanted(run->h, run->count, WORK_RESTORE);

	/*
	 * Workers join only once a page has been restored, which shows that there is memory to do
	 * it.
	 */
	while (restoration.rest.count && !(workers && restoration.stale.end))
		restore_piece_alone(&restoration);
	if (restoration.rest.count) {
		spin_lock_init(&restoration.lock);
		workers_share(restore_shared_piece, &restoration, &node_states[N_MEMORY], workers);
	}

	if (restoration.stale.end) {
		vmemmap_release(&restoration.stale);
		mark_restored(&restoration.done);
	}
	return restoration.done.count;
}

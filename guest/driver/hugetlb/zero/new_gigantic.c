// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/version.h>

#include "hugetlb/batching.h"
#include "hugetlb/scope.h"
#include "hugetlb/workers.h"
#include "hugetlb/zero/clear.h"
#include "hugetlb/zero/new_gigantic.h"
#include "shared/kernel/standing.h"

struct compact_control;

static struct hook_set *installed;

static bool is_zeroed_gigantic(unsigned long start_pfn, unsigned long end_pfn)
{
	return allocator_zeroes() && IS_ALIGNED(start_pfn, GIGANTIC_PAGES) &&
	       end_pfn - start_pfn == GIGANTIC_PAGES;
}

static unsigned long take_gigantic(struct compact_control *control, unsigned long start_pfn,
				   unsigned long end_pfn);

/*
 * The last step of alloc_contig_range() before the zeroing, when the range is isolated and known to
 * be free. At its start the range is one candidate of many, and most of those may fail.
 */
DEFINE_HOOK(unsigned long, isolate_freepages_range,
	    (struct compact_control * control, unsigned long start_pfn, unsigned long end_pfn),
	    (control, start_pfn, end_pfn))
{
	if (!is_zeroed_gigantic(start_pfn, end_pfn))
		return call_original(isolate_freepages_range)(control, start_pfn, end_pfn);

	clear_announce(start_pfn);
	return take_gigantic(control, start_pfn, end_pfn);
}

const struct hook new_gigantic_hooks[] = { HOOK(isolate_freepages_range), {} };

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 2, 0)

/*
 * Linux 6.1 hands a list of free blocks to split_map_pages(), which zeroes and splits each. The
 * caller and its workers call that function with one block at a time.
 */
struct splitting {
	/* Covers both lists. */
	raw_spinlock_t lock;
	struct list_head blocks;
	struct list_head *pages;
};

static unsigned int split_block(void *work, int nid);

static unsigned long take_gigantic(struct compact_control *control, unsigned long start_pfn,
				   unsigned long end_pfn)
{
	struct scope scope;
	unsigned long result;

	scope_open(&scope, SCOPE_CONTIGUOUS, NULL);
	result = call_original(isolate_freepages_range)(control, start_pfn, end_pfn);
	scope_close(&scope);
	return result;
}

DEFINE_HOOK(void, split_map_pages, (struct list_head * list), (list))
{
	struct splitting splitting = { .blocks = LIST_HEAD_INIT(splitting.blocks), .pages = list };
	unsigned int workers = scope_find(SCOPE_CONTIGUOUS, NULL) ? clear_workers_wanted() : 0;
	nodemask_t home;

	if (!workers || list_empty(list)) {
		call_original(split_map_pages)(list);
		return;
	}

	home = nodemask_of_node(page_to_nid(list_first_entry(list, struct page, lru)));
	raw_spin_lock_init(&splitting.lock);
	list_splice_init(list, &splitting.blocks);
	workers_share(split_block, &splitting, &home, workers);
}

static unsigned int split_block(void *work, int nid)
{
	struct splitting *splitting = work;
	struct page *block;
	unsigned long size;
	LIST_HEAD(piece);

	raw_spin_lock(&splitting->lock);
	block = list_first_entry_or_null(&splitting->blocks, struct page, lru);
	if (block)
		list_move(&block->lru, &piece);
	raw_spin_unlock(&splitting->lock);
	if (!block)
		return 0;

	/* Until a block is split, its private field holds its order. */
	size = PAGE_SIZE << page_private(block);
	call_original(split_map_pages)(&piece);

	raw_spin_lock(&splitting->lock);
	list_splice(&piece, splitting->pages);
	raw_spin_unlock(&splitting->lock);
	return DIV_ROUND_UP(size, PMD_SIZE);
}

static int start_sharing(struct reason *why)
{
	static const struct hook hooks[] = { HOOK(split_map_pages), {} };

	return hooks_install(HOOK_TABLES(hooks), &installed, why);
}

#else

/*
 * Later kernels zero the page in prep_new_page(), which every allocation passes and which must
 * therefore not be hooked. So the driver prepares the page itself as soon as it is off the free
 * lists. It then tells alloc_contig_range() that the range was busy, which leaves the page alone and
 * only ends the isolation, and turns the resulting error into success. The kernel's
 * check_new_pages(), which only logs struct pages that are in a bad state, is skipped.
 */
struct contiguous_request {
	struct scope scope;
	unsigned long start_pfn;
	bool prepared;
};

DEFINE_KERNEL_CALL(void, prep_compound_page, (struct page * head, unsigned int order));

static unsigned long take_gigantic(struct compact_control *control, unsigned long start_pfn,
				   unsigned long end_pfn)
{
	unsigned long result = call_original(isolate_freepages_range)(control, start_pfn, end_pfn);
	struct scope *scope = scope_find(SCOPE_CONTIGUOUS, NULL);
	struct page *head = pfn_to_page(start_pfn);
	struct contiguous_request *request;
	unsigned int workers;

	if (!scope || result != end_pfn)
		return result;
	request = container_of(scope, struct contiguous_request, scope);
	workers = clear_workers_wanted();
	if (request->start_pfn != start_pfn || !workers)
		return result;

	/* These steps, and the reference that the hook below adds, are all of prep_new_page(). */
	clear_gigantic(head, workers);
	set_page_private(head, 0);
	kernel_call(prep_compound_page)(head, ilog2(GIGANTIC_PAGES));
	clear_page_pfmemalloc(head);
	request->prepared = true;
	/* To the kernel, 0 means that the range was busy. */
	return 0;
}

/* A kernel that has this function leaves the new page without a reference. */
#ifdef alloc_contig_frozen_range
#define COMES_FROZEN true
#define ALLOCATOR    "alloc_contig_frozen_range_noprof"
DEFINE_HOOK(int, allocate_range,
	    (unsigned long start_pfn, unsigned long end_pfn, acr_flags_t mode, gfp_t gfp),
	    (start_pfn, end_pfn, mode, gfp))
#else
#define COMES_FROZEN false
#define ALLOCATOR    "alloc_contig_range_noprof"
DEFINE_HOOK(int, allocate_range,
	    (unsigned long start_pfn, unsigned long end_pfn, unsigned int mode, gfp_t gfp),
	    (start_pfn, end_pfn, mode, gfp))
#endif
{
	struct contiguous_request request = { .start_pfn = start_pfn };
	int error;

	if (!(gfp & __GFP_COMP) || !is_zeroed_gigantic(start_pfn, end_pfn))
		return call_original(allocate_range)(start_pfn, end_pfn, mode, gfp);

	scope_open(&request.scope, SCOPE_CONTIGUOUS, NULL);
	error = call_original(allocate_range)(start_pfn, end_pfn, mode, gfp);
	scope_close(&request.scope);
	if (!request.prepared)
		return error;

	/* A release: whoever takes a speculative reference finds a whole compound page. */
	if (!COMES_FROZEN)
		page_ref_unfreeze(pfn_to_page(start_pfn), 1);
	return 0;
}

static int start_sharing(struct reason *why)
{
	static const struct symbol prepare = KERNEL_FUNCTION(prep_compound_page);
	static const struct hook hooks[] = {
		{ KERNEL_FUNCTION_AS(original_allocate_range, ALLOCATOR), allocate_range_entry },
		{},
	};

	/* With any of these, prep_new_page() does more than take_gigantic(). */
	if (IS_ENABLED(CONFIG_PAGE_OWNER) || IS_ENABLED(CONFIG_MEM_ALLOC_PROFILING) ||
	    IS_ENABLED(CONFIG_PAGE_TABLE_CHECK) || IS_ENABLED(CONFIG_DEBUG_PAGEALLOC) ||
	    IS_ENABLED(CONFIG_KASAN) || IS_ENABLED(CONFIG_KMSAN))
		return refuse(why, -EOPNOTSUPP, "the kernel is built to debug its allocations");
	return symbols_bind(&prepare, 1, why) ?: hooks_install(HOOK_TABLES(hooks), &installed, why);
}

#endif

void new_gigantic_start(void)
{
	struct reason why = { "this kernel's code has not been reviewed" };

	if (!allocator_zeroes())
		return;
	/* Another kernel could free a range that it takes for busy, so force=1 does not count. */
	if (!standing_is_checked() || start_sharing(&why))
		pr_info_once("new 1 GiB pages are zeroed on one CPU: %s\n", why.text);
}

void new_gigantic_stop(void)
{
	if (installed)
		hooks_remove(installed);
	installed = NULL;
}

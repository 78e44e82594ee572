// SPDX-License-Identifier: GPL-2.0-only
#include <linux/bootmem_info.h>
#include <linux/mm.h>

#include "hugetlb/linux_6_1/vmemmap_pages.h"
#include "shared/kernel/symbols.h"

/* Blocks up to this size come from a CPU's own free lists, without the zone's lock. */
#define MAX_BLOCK_ORDER PAGE_ALLOC_COSTLY_ORDER

DEFINE_KERNEL_CALL(void, put_page_bootmem, (struct page * page));

int vmemmap_pages_bind(struct reason *why)
{
	static const struct symbol put = KERNEL_FUNCTION(put_page_bootmem);

	return symbols_bind(&put, 1, why);
}

/* The order of the largest block that can start at page number @index. */
static unsigned int order_at(unsigned long index)
{
	return __ffs(index | BIT(MAX_BLOCK_ORDER));
}

/* Adds a block to @pages, or failing that one page, and returns how many pages that was. */
static unsigned int allocate_block(unsigned int order, int nid, gfp_t gfp, struct list_head *pages)
{
	struct page *block = NULL;

	/*
	 * Single pages will do, so a block is worth neither reclaim nor compaction. A request that
	 * may reclaim also takes none that is free: close to the watermark, that could make it fail
	 * where the kernel's own single pages would succeed.
	 */
	if (order && !gfpflags_allow_blocking(gfp))
		block = alloc_pages_node(nid, gfp, order);
	if (!block) {
		order = 0;
		block = alloc_pages_node(nid, gfp, 0);
		if (!block)
			return 0;
	}

	split_page(block, order);
	for (unsigned int i = 0; i < BIT(order); i++)
		list_add_tail(&block[i].lru, pages);
	return BIT(order);
}

bool vmemmap_pages_allocate(unsigned long total, int nid, gfp_t gfp, struct list_head *pages)
{
	for (unsigned long index = 1; index < total;) {
		unsigned int added = allocate_block(order_at(index), nid, gfp, pages);

		if (!added) {
			put_pages_list(pages);
			return false;
		}
		index += added;
	}
	return true;
}

/* The page allocator sets a poisoned page aside only if it comes alone. */
static bool can_join(struct page *page, struct page *next)
{
	return page->lru.next == &next->lru && !PageHWPoison(page) && !PageHWPoison(next) &&
	       !PageReserved(next) && page_zone(page) == page_zone(next);
}

/*
 * Frees the largest block that starts at @first, and returns the link that came after it. A block
 * has one reference, on its first page. A page that someone has speculatively taken ends it.
 */
static struct list_head *free_block(struct page *first)
{
	unsigned int most = BIT(order_at(page_to_pfn(first))), count = 1;
	struct list_head *after;

	while (count < most && can_join(first + count - 1, first + count) &&
	       page_ref_freeze(first + count, 1))
		count++;
	while (!is_power_of_2(count))
		page_ref_unfreeze(first + --count, 1);

	after = first[count - 1].lru.next;
	__free_pages(first, ilog2(count));
	return after;
}

/*
 * A page from the boot allocator has its use in its index. Only those of the vmemmap may be freed.
 */
static void free_boot_page(struct page *page)
{
	if (page->index == SECTION_INFO || page->index == MIX_SECTION_INFO)
		kernel_call(put_page_bootmem)(page);
}

void vmemmap_pages_free(struct list_head *pages)
{
	unsigned int freed = 0;

	for (struct list_head *link = pages->next; link != pages;) {
		struct page *page = list_entry(link, struct page, lru);

		if (!PageReserved(page)) {
			link = free_block(page);
		} else {
			link = link->next;
			free_boot_page(page);
		}
		if (++freed % 1024 == 0)
			cond_resched();
	}
}

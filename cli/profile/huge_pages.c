// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/huge_pages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "shared/lib/file.h"
#include "shared/protocol/catalogue.h"
#include "shared/protocol/knobs.h"

#define STRUCT_PAGE_SIZE 64

/* Each names several functions of a path, since the compiler inlines different ones in each kernel. */
#define GROW_FRAMES                                                                          \
	"@(set_max_huge_pages|__nr_hugepages_store|hugetlb_acct_memory|alloc_hugetlb_folio|" \
	"alloc_huge_page|alloc_surplus_huge|alloc_fresh_huge)*"
#define FAULT_FRAMES "@(hugetlb_fault|hugetlbfs_fallocate|memfd_alloc_folio)*"

static const struct {
	const char *path;
	uint64_t page_size;
} pools[] = { { POOL_2M "nr_hugepages", PAGE_2M }, { POOL_1G "nr_hugepages", PAGE_1G } };

void huge_pages_count(struct huge_pages *pages, bool is_first)
{
	uint64_t bytes = 0, hvo_bytes = 0;

	for (size_t i = 0; i < ARRAY_SIZE(pools); i++) {
		char *text = read_first_line(pools[i].path);
		uint64_t count = text ? strtoull(text, NULL, 10) : 0;

		bytes += count * pools[i].page_size;
		/* HVO frees all of a huge page's struct pages but the first 4 KiB of them. */
		hvo_bytes += count * (pools[i].page_size / PAGE_4K * STRUCT_PAGE_SIZE - PAGE_4K);
		free(text);
	}
	pages->grew |= !is_first && bytes > pages->bytes;
	pages->bytes = MAX(pages->bytes, bytes);
	pages->hvo_bytes = MAX(pages->hvo_bytes, hvo_bytes);
}

static bool has_frame(const struct strings *stack, const char *pattern)
{
	for (size_t i = 0; i < stack->count; i++)
		if (text_matches(stack->items[i], pattern))
			return true;
	return false;
}

void huge_pages_add_zeroing(struct huge_pages *pages, const struct strings *stack, double seconds)
{
	/* Undoing HVO allocates small pages for struct pages, and the kernel zeroes them too. */
	if (has_frame(stack, "*vmemmap*"))
		return;
	/* A fault that allocates a surplus page has frames of both kinds, and is then a grow. */
	if (has_frame(stack, GROW_FRAMES))
		pages->zeroing_seconds[ZEROING_AT_GROW] += seconds;
	else if (has_frame(stack, FAULT_FRAMES))
		pages->zeroing_seconds[ZEROING_AT_FAULT] += seconds;
	else if (has_frame(stack, "* ?pvflush?") && has_frame(stack, "kthread"))
		pages->zeroing_seconds[ZEROING_BY_WORKERS] += seconds;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The page tables of the vmemmap on Linux 6.1, and the restoring of many huge pages for one flush.
 * An optimised huge page keeps the first page of its vmemmap, and the others are read-only aliases
 * of it.
 *
 * What the driver makes is what the kernel would have made (the same PTEs, the flag, one reference
 * to the static key for each page), so either side can undo the other's work.
 */
#ifndef PVFLUSH_VMEMMAP_H
#define PVFLUSH_VMEMMAP_H

#include "hugetlb/batching.h"

/* The struct pages in the one page of vmemmap that an optimised huge page keeps. */
#define STRUCTS_PER_PAGE (PAGE_SIZE / sizeof(struct page))

/* Vmemmap pages that are unmapped, but that a TLB may still reach at [start, end). */
struct stale_vmemmap {
	struct list_head pages;
	unsigned long start;
	unsigned long end;
};

#define STALE_VMEMMAP_INIT(name)                                          \
	{                                                                 \
		.pages = LIST_HEAD_INIT((name).pages), .start = ULONG_MAX \
	}

/* The kernel's init_mm, once vmemmap_bind() has succeeded. */
extern struct mm_struct *kernel_mm;

int vmemmap_bind(struct reason *why);

/* Flushes, frees the pages and leaves @stale empty. Sleeps. */
void vmemmap_release(struct stale_vmemmap *stale);

/*
 * Gives the optimised pages of a run that has left the pool their vmemmap back, for one flush. It
 * stops at a page that it cannot restore, and returns how many came before. The memory comes from
 * each page's own node, and only the first page may wait for it.
 *
 * Sleeps, and needs a wrapper that has seen hvo_is_batching().
 */
unsigned int vmemmap_restore(const struct folio_run *run);

static inline unsigned long vmemmap_start(const struct folio *folio)
{
	return (unsigned long)folio;
}

static inline unsigned long vmemmap_size(struct hstate *h)
{
	return pages_per_huge_page(h) * sizeof(struct page);
}

static inline pmd_t *pmd_at(unsigned long address)
{
	pgd_t *pgd = pgd_offset(kernel_mm, address);

	return pmd_offset(pud_offset(p4d_offset(pgd, address), address), address);
}

/* The PTE for @address, given the one for the page before it, or NULL. */
static inline pte_t *pte_at(unsigned long address, pte_t *previous)
{
	if (previous && !IS_ALIGNED(address, PMD_SIZE))
		return previous + 1;
	return pte_offset_kernel(pmd_at(address), address);
}

/* Widens the range that vmemmap_release() will flush. */
static inline void extend_stale_range(struct stale_vmemmap *stale, unsigned long start,
				      unsigned long end)
{
	stale->start = min(stale->start, start);
	stale->end = max(stale->end, end);
}

#endif

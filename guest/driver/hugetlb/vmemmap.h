/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The page tables of the vmemmap, as optimising and restoring share them.
 *
 * An optimised huge page keeps the first page of its vmemmap, and the others are read-only
 * aliases of it. What the driver makes is what the kernel would have made (the same PTEs, the
 * flag, one key reference a page), so either side can undo the other's work.
 */
#ifndef PVFLUSH_VMEMMAP_H
#define PVFLUSH_VMEMMAP_H

#include <linux/hugetlb.h>

#include "core/reason.h"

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

/* Moves everything from @from to @to. */
void vmemmap_merge(struct stale_vmemmap *to, struct stale_vmemmap *from);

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

static inline void cover(struct stale_vmemmap *stale, unsigned long start, unsigned long end)
{
	stale->start = min(stale->start, start);
	stale->end = max(stale->end, end);
}

/*
 * The driver's own reference keeps the key on, so the count can change without the locks that
 * static_branch_inc() takes for the sake of patching.
 */
static inline void add_key_references(int count)
{
	atomic_add(count, &hugetlb_optimize_vmemmap_key.key.enabled);
}

#endif

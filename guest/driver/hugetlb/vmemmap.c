// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/vmemmap.h"
#include "core/symbols.h"
#include "hugetlb/vmemmap_pages.h"

DEFINE_KERNEL_CALL(void, flush_tlb_kernel_range, (unsigned long start, unsigned long end));

struct mm_struct *kernel_mm;

int vmemmap_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_VARIABLE("init_mm", kernel_mm),
		KERNEL_FUNCTION(flush_tlb_kernel_range),
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why);
}

void vmemmap_merge(struct stale_vmemmap *to, struct stale_vmemmap *from)
{
	list_splice_tail_init(&from->pages, &to->pages);
	cover(to, from->start, from->end);
	from->start = ULONG_MAX;
	from->end = 0;
}

void vmemmap_release(struct stale_vmemmap *stale)
{
	/* The flush hook, if it is in place, sends a range of the vmemmap to the hypercall. */
	if (stale->end)
		kernel_call(flush_tlb_kernel_range)(stale->start, stale->end);

	vmemmap_pages_free(&stale->pages);
	*stale = (struct stale_vmemmap)STALE_VMEMMAP_INIT(*stale);
}

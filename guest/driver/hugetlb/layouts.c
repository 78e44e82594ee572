// SPDX-License-Identifier: GPL-2.0-only
#include <linux/hugetlb.h>

#include "core/kernel_types.h"
#include "hugetlb/layouts.h"

#define ROW(...)            \
	{                   \
		__VA_ARGS__ \
	}
#define SIZE(type)	     ROW(LAYOUT_SIZE, #type, "size", sizeof(struct type))
#define OFFSET(type, member) ROW(LAYOUT_OFFSET, #type, #member, offsetof(struct type, member))
#define VALUE(type, member)  ROW(LAYOUT_VALUE, #type, #member, member)

static const struct layout layouts[] = {
#ifdef PVFLUSH_HAVE_HVO
	SIZE(page),
	OFFSET(page, flags),
	OFFSET(page, lru),
	OFFSET(page, compound_head),
	OFFSET(page, index),
	OFFSET(page, private),
	OFFSET(page, _refcount),
	VALUE(pageflags, PG_head),
	VALUE(pageflags, PG_reserved),
	VALUE(pageflags, __NR_PAGEFLAGS),

	SIZE(folio),
	OFFSET(folio, lru),
	OFFSET(folio, mapping),
	OFFSET(folio, private),
	VALUE(hugetlb_page_flags, HPG_vmemmap_optimized),
	VALUE(hugetlb_page_flags, HPG_raw_hwp_unreliable),

	SIZE(hstate),
	OFFSET(hstate, order),
	OFFSET(hstate, nr_huge_pages),
	OFFSET(hstate, free_huge_pages),
	OFFSET(hstate, resv_huge_pages),
	OFFSET(hstate, surplus_huge_pages),
	OFFSET(hstate, nr_huge_pages_node),

	OFFSET(mm_struct, pgd),
	OFFSET(mm_struct, page_table_lock),
	OFFSET(mm_struct, mmap_lock),
#endif
#ifdef PVFLUSH_HAVE_GIGANTIC
	OFFSET(page, mapping),
	OFFSET(page, compound_dtor),
	OFFSET(page, compound_order),
	OFFSET(page, compound_mapcount),
	OFFSET(page, compound_pincount),
	OFFSET(page, compound_nr),
	VALUE(compound_dtor_id, NULL_COMPOUND_DTOR),
	VALUE(compound_dtor_id, COMPOUND_PAGE_DTOR),
	SIZE(zone),
	OFFSET(zone, lock),
#endif
};

int layouts_check(struct reason *why)
{
	return kernel_types_check_layouts(layouts, ARRAY_SIZE(layouts), why);
}

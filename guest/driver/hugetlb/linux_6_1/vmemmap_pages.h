/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The memory behind the vmemmap of a huge page's tails. Those of a 2 MiB page fill
 * blocks of one, two and four pages, so the page allocator is asked three times and not seven.
 * On a list, each page is a single page with one reference, as the kernel expects of a vmemmap.
 */
#ifndef PVFLUSH_VMEMMAP_PAGES_H
#define PVFLUSH_VMEMMAP_PAGES_H

#include <linux/mm_types.h>

#include "shared/kernel/reason.h"

int vmemmap_pages_bind(struct reason *why);

/* Fills the empty list @pages with all but the first of @total pages, or leaves it empty. */
bool vmemmap_pages_allocate(unsigned long total, int nid, gfp_t gfp, struct list_head *pages);

/* Frees a list of pages that no TLB can reach, and abandons the list. Sleeps. */
void vmemmap_pages_free(struct list_head *pages);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For kernels that can optimise and restore a whole list of pages for one flush, but do so only
 * for resizes and demotions. These hooks bring surplus pages to the same functions. Optimising
 * stays the kernel's business, because here it moves the head's struct page.
 *
 * This file provides series_alloc_surplus(), series_optimize(), series_publish() and series_free().
 */
#ifndef PVFLUSH_FOLIO_LISTS_H
#define PVFLUSH_FOLIO_LISTS_H

#include <linux/hugetlb.h>

#include "shared/kernel/hooks.h"

struct census {
	unsigned int total;
	unsigned int optimized;
};

extern const struct hook folio_list_hooks[];

int folio_lists_bind(struct reason *why);
struct census take_census(struct list_head *folios);

/* From the series: up to this many pages are cheaper to optimise one by one. */
extern const unsigned int series_short_list;

/* Optional, from the series: around the kernel's remapping of @pages huge pages. */
void series_begin_remap(struct hstate *h, unsigned int pages);
void series_end_remap(struct hstate *h, unsigned int pages);

#endif

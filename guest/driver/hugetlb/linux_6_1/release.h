/* SPDX-License-Identifier: GPL-2.0-only */
/* On Linux 6.1, the last steps of a huge page that has left the pool and has all its vmemmap. */
#ifndef PVFLUSH_RELEASE_H
#define PVFLUSH_RELEASE_H

#include <linux/hugetlb.h>

#include "shared/kernel/reason.h"

/* What use as a huge page can leave behind, and the page allocator would report. */
#define LEFTOVER_FLAGS                                                                       \
	(BIT(PG_active) | BIT(PG_dirty) | BIT(PG_error) | BIT(PG_locked) | BIT(PG_private) | \
	 BIT(PG_referenced) | BIT(PG_writeback))

int release_bind(struct reason *why);

/*
 * Turns a huge page into a plain compound page, for the page allocator. Returns false for a page
 * that is poisoned or may belong to CMA. The kernel must then free it, and can do so even if the
 * page's destructor has been changed.
 */
bool release_from_hugetlb(struct hstate *h, struct page *head);

/*
 * For the hook on update_and_free_page(). Frees a 2 MiB page whose vmemmap has just been restored,
 * without the kernel's pass over tails that are known to be clean. Otherwise returns false.
 */
bool release_restored(struct hstate *h, struct page *head);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Pages that come one at a time on Linux 6.1, as at a fault. Each is optimised at once, and
 * they share the flush that has to come before their old vmemmap is freed.
 */
#ifndef PVFLUSH_VMEMMAP_DEFERRED_H
#define PVFLUSH_VMEMMAP_DEFERRED_H

#include <linux/hugetlb.h>

void vmemmap_optimize_deferred(struct hstate *h, struct folio *folio);

/* Flushes and frees now. Returns whether that freed anything. */
bool vmemmap_deferred_release(void);

/* The same, and waits for a release in progress. */
void vmemmap_deferred_drain(void);

#endif

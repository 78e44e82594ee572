/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Growing a pool on many CPUs. Most of the time goes to the page allocator, above all to its
 * zeroing. So a crew calls the kernel's own allocation for the pages that the kernel's loop is about
 * to ask for, on the nodes that it would choose. Whatever the crew does not get is left to that loop.
 */
#ifndef PVFLUSH_GROW_H
#define PVFLUSH_GROW_H

#include <linux/hugetlb.h>

#include "shared/kernel/hooks.h"

/*
 * Adds up to @wanted new pages, and at most a batch, to @pages, and returns how many. That may be
 * none. They come from the nodes @allowed, in turns that begin at *@next_nid, which is moved on.
 * @exhausted is the kernel's record of the nodes on which it has tried hard in vain.
 *
 * It ends early at a signal. Its caller is a wrapper that has seen hvo_is_batching() or
 * crew_is_ready().
 */
unsigned int grow_ahead(struct hstate *h, unsigned long wanted, const nodemask_t *allowed,
			nodemask_t *exhausted, int *next_nid, struct list_head *pages);

/* From the series: finds what it needs for this, and installs its hooks if it has any. */
int series_grow_start(struct reason *why);
void series_grow_stop(void);

/* From the series: the kernel's allocation of a pool's page on one node, without HVO. */
struct folio *series_alloc_new(struct hstate *h, int nid, nodemask_t *exhausted);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Growing a pool with workers. With init_on_alloc, most of a grow's time goes to the page
 * allocator's zeroing. So the workers call the kernel's own allocation for the pages that the
 * kernel's loop is about to ask for, on the nodes that it would choose. Whatever they do not get is
 * left to that loop.
 */
#ifndef PVFLUSH_GROW_H
#define PVFLUSH_GROW_H

#include <linux/hugetlb.h>

/*
 * Adds up to @wanted new pages, and at most @limit, to @pages, and returns how many. That may be
 * none, and a signal ends the work early. The caller has a SCOPE_RESIZE.
 *
 * The nodes @allowed take turns, from *@next_nid on, which is advanced. @noretry notes the nodes on
 * which trying hard has failed. It must not be the set that the kernel's loop uses: workers can
 * fail just because they compact memory at the same time, and that loop must then still try hard.
 */
unsigned int grow_with_workers(struct hstate *h, unsigned long wanted, unsigned int limit,
			       const nodemask_t *allowed, nodemask_t *noretry, int *next_nid,
			       struct list_head *pages);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Brings the new pages of resizes, reservations and faults to the kernel's functions that optimise.
 */
#ifndef PVFLUSH_LISTS_OPTIMIZE_H
#define PVFLUSH_LISTS_OPTIMIZE_H

#include <linux/hugetlb.h>

#include "shared/kernel/hooks.h"

extern const struct hook lists_optimize_hooks[];

int lists_optimize_bind(struct reason *why);

/* Members of struct hugetlb_ops. */
void lists_optimize(struct hstate *h, struct list_head *folios);
struct folio *lists_alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes);
void lists_give_to_pool(struct folio *folio);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hooks that let a resize use workers. The kernel's loop gathers all new pages on a list, and
 * only then optimises and counts them. The pages that workers have allocated are handed to it one
 * by one.
 */
#ifndef PVFLUSH_LISTS_GROW_H
#define PVFLUSH_LISTS_GROW_H

#include <linux/hugetlb.h>

#include "shared/kernel/reason.h"

/* Members of struct hugetlb_ops. */
int lists_grow_start(struct reason *why);
void lists_grow_stop(void);
struct folio *lists_alloc_for_pool(struct hstate *h, int nid, nodemask_t *noretry);

#endif

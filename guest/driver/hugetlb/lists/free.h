/* SPDX-License-Identifier: GPL-2.0-only */
/* Brings pages that have left the pool to the kernel's functions that restore and free a list. */
#ifndef PVFLUSH_LISTS_FREE_H
#define PVFLUSH_LISTS_FREE_H

#include <linux/hugetlb.h>

#include "shared/kernel/hooks.h"

extern const struct hook lists_free_hooks[];

int lists_free_bind(struct reason *why);

/* A member of struct hugetlb_ops. It also takes new pages that the pool has never counted. */
void lists_free(struct hstate *h, struct list_head *folios);

#endif

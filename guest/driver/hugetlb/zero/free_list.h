/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hooks on the few functions by which a huge page joins or leaves a free list. They tell
 * marks.h, which keeps no record without them. They cost a little for each page of a resize, so they
 * are in place only while a feature needs them.
 */
#ifndef PVFLUSH_FREE_LIST_H
#define PVFLUSH_FREE_LIST_H

#include <linux/hugetlb.h>

#include "shared/kernel/reason.h"

/* Only for the start and stop of a feature. The hooks stay until each get has had its put. */
int free_list_hooks_get(struct reason *why);
void free_list_hooks_put(void);

/*
 * Has @watcher called for each page that has joined a free list, under pool_lock and perhaps in an
 * interrupt, or no one for NULL. Calls in progress are not waited for.
 */
void free_list_watch(void (*watcher)(struct hstate *h, struct folio *folio));

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The feature optimize_pool gives HVO to pages that joined a pool while HVO was off. It borrows the
 * free ones a batch at a time. A page in use cannot be optimised, because that replaces its head's
 * struct page, so it has its turn soon after it comes back to the pool.
 */
#ifndef PVFLUSH_OPTIMIZE_POOL_H
#define PVFLUSH_OPTIMIZE_POOL_H

#include "shared/kernel/reason.h"

/*
 * Returns once the free pages are optimised. If a resize or a run of allocations leaves no gap for
 * a whole second, it returns then, and the work goes on in the background.
 */
int optimize_pool_start(struct reason *why);
void optimize_pool_stop(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * When an optimised page leaves the pool where the kernel cannot sleep, as a used surplus page
 * does, the kernel defers its freeing to a work item. That frees one page at a time, with a flush
 * for each. The hook here has the work item free them in batches.
 */
#ifndef PVFLUSH_DEFERRED_FREE_H
#define PVFLUSH_DEFERRED_FREE_H

#include "shared/kernel/hooks.h"

extern const struct hook deferred_free_hooks[];

int deferred_free_bind(struct reason *why);

/* Waits for the work item, whether it is hooked or not. */
void deferred_free_flush(void);

#endif

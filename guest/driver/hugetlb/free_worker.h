/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An optimised page that leaves the pool where the kernel cannot sleep goes to a work item,
 * which frees one page at a time. This is that work, in batches.
 */
#ifndef PVFLUSH_FREE_WORKER_H
#define PVFLUSH_FREE_WORKER_H

#include "shared/kernel/hooks.h"

extern const struct hook free_worker_hooks[];

int free_worker_bind(struct reason *why);

/* Waits for the work item, whichever function it runs. */
void free_worker_flush(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * With init_on_alloc, alloc_contig_range() zeroes a new 1 GiB page on one CPU. Here workers share
 * that zeroing. The page is wholly zero before alloc_contig_range() returns, as it always is.
 */
#ifndef PVFLUSH_NEW_GIGANTIC_H
#define PVFLUSH_NEW_GIGANTIC_H

#include "shared/kernel/hooks.h"

/* These announce the zeroing to the watcher of clear.h, whether or not it is shared. */
extern const struct hook new_gigantic_hooks[];

/*
 * Starts the sharing, which needs new_gigantic_hooks in place until the stop. It relies on the page
 * allocator's inner steps, so a kernel that has not been reviewed goes on zeroing by itself.
 */
void new_gigantic_start(void);
void new_gigantic_stop(void);

#endif

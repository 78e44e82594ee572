/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes the zeroes into huge pages. Nothing here knows whether a page needs them. The caller must
 * own the memory for the length of the call, and every function may sleep.
 */
#ifndef PVFLUSH_CLEAR_H
#define PVFLUSH_CLEAR_H

#include <linux/mm_types.h>

/* Zeroes @pages small pages from @pfn on, on this CPU, and lets other tasks run in between. */
void clear_range(unsigned long pfn, unsigned long pages);

/*
 * For the hook on the kernel's zeroing of a folio. Announces the zeroing to the watcher, and then
 * shares it with workers if that pays. True means that all of @folio is zero, and that the calling
 * CPU sees every store. After false the caller must zero @folio, as the kernel would.
 */
bool clear_with_workers(struct folio *folio);

/* Has @watcher told of the memory that is about to be zeroed, or no one for NULL. */
void clear_watch(void (*watcher)(unsigned long pfn, unsigned long pages));

#endif

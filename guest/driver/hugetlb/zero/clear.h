/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes the zeroes into 1 GiB pages. Nothing here knows whether a page needs them. The caller must
 * own the memory for the length of the call, and every function may sleep.
 */
#ifndef PVFLUSH_CLEAR_H
#define PVFLUSH_CLEAR_H

#include <linux/mm_types.h>

/* How many workers are worth trying for a 1 GiB page. With none, the kernel should zero it. */
unsigned int clear_workers_wanted(void);

/* Zeroes the 1 GiB from @head on, with up to @workers from clear_workers_wanted(). */
void clear_gigantic(struct page *head, unsigned int workers);

/*
 * For the hook on the kernel's zeroing of a folio. Announces a 1 GiB page to the watcher, and
 * shares its zeroing with workers if any can be had. True means that all of @folio is zero, and
 * that the calling CPU sees every store. After false the caller must have the kernel zero @folio.
 */
bool clear_with_workers(struct folio *folio);

/* Tells the watcher that the 1 GiB page at @pfn is about to be zeroed. */
void clear_announce(unsigned long pfn);

/* Has clear_announce() call @watcher, or no one for NULL. Calls in progress are not waited for. */
void clear_watch(void (*watcher)(unsigned long pfn));

#endif

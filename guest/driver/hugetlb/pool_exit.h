/* SPDX-License-Identifier: GPL-2.0-only */
/* The one point that every huge page passes between the pool and the page allocator. */
#ifndef PVFLUSH_POOL_EXIT_H
#define PVFLUSH_POOL_EXIT_H

#include <linux/hugetlb.h>

/* Huge pages of one size that follow each other on a list, which stays the kernel's. */
struct folio_run {
	struct hstate *h;
	struct folio *first;
	unsigned int count;
};

/* The body must not free @folio or unlink it. */
#define for_each_run_folio(folio, run)                                             \
	for (unsigned int left__ = ((folio) = (run)->first, (run)->count); left__; \
	     (folio) = --left__ ? list_next_entry(folio, lru) : (folio))

/*
 * While batching is on, every huge page that has left the pool comes here once, optimised or
 * not, before the page allocator gets it. The driver owns the pages for the length of the call,
 * and their contents are dead. Tail struct pages may still be read-only, a page may be poisoned,
 * and one whose vmemmap cannot be restored goes back to the pool afterwards.
 */
void pool_exit(const struct folio_run *run, bool may_sleep);

#endif

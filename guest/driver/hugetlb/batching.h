/* SPDX-License-Identifier: GPL-2.0-only */
/* What every file of HVO batching uses: whether it is on, the size of a batch, the way out. */
#ifndef PVFLUSH_BATCHING_H
#define PVFLUSH_BATCHING_H

#include <linux/hugetlb.h>

#include "shared/kernel/reason.h"

#define GIGANTIC_PAGES (PUD_SIZE >> PAGE_SHIFT)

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

/* Huge pages in one batch: it bounds how long pages are held back, and their vmemmap. */
static inline unsigned int batch_limit(struct hstate *h)
{
	return hstate_is_gigantic(h) ? 8 : 1024;
}

/* The kernel's hugetlb_lock. */
extern spinlock_t *pool_lock;

/* Checks that the hugetlb hooks may touch this kernel, and finds what is declared here. */
int batching_bind(struct reason *why);

/*
 * Whether a wrapper may begin batched work. Once a wrapper has seen true, every hook stays in
 * place, and series_stop() is not called, until that wrapper returns.
 */
bool hvo_is_batching(void);
void hvo_set_batching(bool on);

/* For the start of a feature that builds on the hooks. */
int hvo_require_batching(struct reason *why);

/* The vm.hugetlb_optimize_vmemmap sysctl. */
bool hvo_is_enabled(void);
void hvo_set_enabled(bool on);

/*
 * While batching is on, every huge page that has left the pool comes here once, optimised or
 * not, before the page allocator gets it. The driver owns the pages for the length of the call,
 * and their contents are dead. Tail struct pages may not be writable yet, a page may be poisoned,
 * and one whose vmemmap cannot be restored goes back to the pool afterwards.
 */
void pool_exit(const struct folio_run *run, bool may_sleep);

/* Has pool_exit() call @watcher, or no one for NULL. Calls in progress are not waited for. */
void pool_exit_watch(typeof(pool_exit) *watcher);

#endif

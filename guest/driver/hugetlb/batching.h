/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What every hugetlb file of the driver uses: whether batching is on, how large a batch may be,
 * lists of huge pages, and pool_exit(), which every page passes on its way out of the pool.
 */
#ifndef PVFLUSH_BATCHING_H
#define PVFLUSH_BATCHING_H

#include <linux/hugetlb.h>

#include "hugetlb/ops.h"
#include "shared/kernel/reason.h"

/* The small pages in one of 1 GiB. */
#define GIGANTIC_PAGES (PUD_SIZE >> PAGE_SHIFT)

/* Huge pages of one size that follow each other on a list. The list stays its owner's. */
struct folio_run {
	struct hstate *h;
	struct folio *first;
	unsigned int count;
};

/* The body must not free @folio or unlink it. */
#define for_each_run_folio(folio, run)                                             \
	for (unsigned int left__ = ((folio) = (run)->first, (run)->count); left__; \
	     (folio) = --left__ ? list_next_entry(folio, lru) : (folio))

struct folio_count {
	unsigned int total;
	unsigned int optimized;
};

/* Both walk the whole list, and may sleep. */
struct folio_count count_folios(struct list_head *folios);
struct folio_run list_as_run(struct hstate *h, struct list_head *folios);

#define MAX_BATCH_PAGES 1024

/*
 * The most huge pages in one batch. It bounds how long pages and their old vmemmap are held back.
 */
static inline unsigned int batch_limit(struct hstate *h)
{
	return hstate_is_gigantic(h) ? 8 : MAX_BATCH_PAGES;
}

/* Whether the page allocator zeroes each page as it hands the page out. */
static inline bool allocator_zeroes(void)
{
	return want_init_on_alloc(0) && !want_init_on_free();
}

/* The operations of this build's folder. Set at load, before anything else here is used. */
extern const struct hugetlb_ops *hugetlb_ops;

/* The kernel's hugetlb_lock. */
extern spinlock_t *pool_lock;

/* Checks that the hugetlb hooks may touch this kernel, and finds pool_lock and the sysctl. */
int batching_bind(struct reason *why);

/*
 * Whether a wrapper may begin batched work. Once a wrapper has seen true, every hook stays in
 * place, and hugetlb_ops->stop() is not called, until that wrapper returns.
 */
bool hvo_is_batching(void);
void hvo_set_batching(bool on);

/* For the start of a feature that builds on batching. */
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

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the files of HVO batching share: hvo.c's services, and the interface of the one file
 * that knows the kernel series (linux_6_1.c or linux_6_12.c).
 */
#ifndef PVFLUSH_BATCHING_H
#define PVFLUSH_BATCHING_H

#include <linux/hugetlb.h>

#include "core/hooks.h"

/* Huge pages in one batch: it bounds how long pages are held back, and their vmemmap. */
static inline unsigned int batch_limit(struct hstate *h)
{
	return hstate_is_gigantic(h) ? 8 : 1024;
}

/*
 * Whether a wrapper may begin batched work. Once a wrapper has seen true, every hook stays in
 * place and the static key's reference stays held until that wrapper returns.
 */
bool hvo_is_batching(void);

/* The kernel's hugetlb_lock, while batching is on. */
extern spinlock_t *pool_lock;

/* The vm.hugetlb_optimize_vmemmap sysctl. */
bool hvo_is_enabled(void);

/*
 * Keeps hugetlb_optimize_vmemmap_key on until batching stops, so that the kernel does not
 * patch its text whenever the count of optimised pages leaves or reaches zero. Sleeps.
 */
void hvo_hold_key(void);

struct series {
	struct hook *hooks;
	size_t hook_count;
	/* The HVO functions that call flush_tlb_all(). */
	const char *flush_callers[2];
};

extern const struct series series;

/* Finds the symbols that the series needs, other than those that it hooks. */
int series_bind(struct reason *why);

/* The kernel's allocation of one surplus page, with its limits and its accounting. */
struct folio *series_alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes);

/* Optimises a list of new pages, which no one else can reach yet. */
void series_optimize(struct hstate *h, struct list_head *folios);

/* Hands a new page to the pool, which frees it if its node has a surplus. */
void series_publish(struct folio *folio);

/* Frees a list of at most batch_limit() pages that have left the pool, and abandons the list. */
void series_free(struct hstate *h, struct list_head *folios);

/* Frees a page of vmemmap that came from the boot allocator, and that no TLB can reach. */
void series_free_boot_vmemmap(struct page *page);

/* Records that the vmemmap has @pages more from the page allocator, or fewer. */
void series_count_vmemmap(long pages);

/* Finishes whatever the series has put off. */
void series_drain(void);

#endif

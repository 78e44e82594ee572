/* SPDX-License-Identifier: GPL-2.0-only */
/* What the folder of a kernel series provides. docs/kernels.md says how to add one. */
#ifndef PVFLUSH_SERIES_H
#define PVFLUSH_SERIES_H

#include <linux/hugetlb.h>
#include <linux/version.h>

#include "shared/kernel/hooks.h"
#include "shared/kernel/kernel_types.h"
#include "broadcast/flush.h"

struct series {
	/* Its own table of hooks, and those of the shared files that it uses. */
	const struct hook *const *hooks;
	/* What its code compiles in, beyond what batching.c lists. */
	const struct layout *layouts;
	/* The HVO functions that call flush_tlb_all(). */
	const char *flushers[MAX_VMEMMAP_FLUSHERS];
	/*
	 * From this release on, searches for 1 GiB pages can run at once. Before it, one that finds a
	 * range taken undoes the other's isolation of it.
	 */
	unsigned int searches_apart_from;
};

extern const struct series series;

/* Finds the symbols that the series needs, other than those that it hooks. */
int series_bind(struct reason *why);

/* Optional: once the hooks are in place, and once they are gone. */
void series_start(void);
void series_stop(void);

/* Optional: slow work that a batch needs, to be done before any page is held back. */
void series_prepare(void);

/* The kernel's allocation of one surplus page, with its limits and its accounting. */
struct folio *series_alloc_surplus(struct hstate *h, gfp_t gfp, int nid, nodemask_t *nodes);

/* Optimises a list of new pages, which no one else can use yet, and flushes. */
void series_optimize(struct hstate *h, struct list_head *folios);

/* Hands a new page to the pool, which frees it if its node has a surplus. */
void series_publish(struct folio *folio);

/* Frees a list of at most batch_limit() pages that have left the pool, and abandons the list. */
void series_free(struct hstate *h, struct list_head *folios);

#endif

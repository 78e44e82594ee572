/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Vmemmap page tables on Linux 6.1, which has no batched HVO of its own.
 *
 * An optimised huge page keeps the first page of its vmemmap, and the others are read-only
 * aliases of it. The result here is what the kernel would have made (the same PTEs, the flag,
 * one key reference a page), so either side can undo the other's work.
 *
 * Everything sleeps, and needs a wrapper that has seen hvo_is_batching().
 */
#ifndef PVFLUSH_VMEMMAP_H
#define PVFLUSH_VMEMMAP_H

#include "pool_exit.h"
#include "reason.h"

/* Vmemmap pages that are unmapped, but that a TLB may still reach at [start, end). */
struct stale_vmemmap {
	struct list_head pages;
	unsigned long start;
	unsigned long end;
};

#define STALE_VMEMMAP_INIT(name)                                          \
	{                                                                 \
		.pages = LIST_HEAD_INIT((name).pages), .start = ULONG_MAX \
	}

int vmemmap_bind(struct reason *why);

/*
 * Optimises new pages with a reference count of zero. Returns how many it got through before
 * memory ran out. They can be used at once: until @stale is released, a CPU reads the same tails
 * through either mapping, and no one writes them.
 */
unsigned int vmemmap_optimize(const struct folio_run *run, struct stale_vmemmap *stale);

/* Flushes, frees the pages and leaves @stale empty. */
void vmemmap_release(struct stale_vmemmap *stale);

/* Moves everything from @from to @to. */
void vmemmap_merge(struct stale_vmemmap *to, struct stale_vmemmap *from);

/*
 * Restores the optimised pages of a run that has left the pool, with one flush. It stops at a
 * page that it cannot restore, and returns how many came before.
 */
unsigned int vmemmap_restore(const struct folio_run *run);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Optimises many huge pages for one flush, on Linux 6.1, which has no batched HVO of its own. */
#ifndef PVFLUSH_VMEMMAP_OPTIMIZE_H
#define PVFLUSH_VMEMMAP_OPTIMIZE_H

#include "hugetlb/pool_exit.h"
#include "hugetlb/vmemmap.h"

/*
 * Optimises new pages with a reference count of zero. Returns how many it got through before
 * memory ran out. They can be used at once: until @stale is released, a CPU reads the same tails
 * through either mapping, and no one writes them.
 *
 * Sleeps, and needs a wrapper that has seen hvo_is_batching().
 */
unsigned int vmemmap_optimize(const struct folio_run *run, struct stale_vmemmap *stale);

#endif

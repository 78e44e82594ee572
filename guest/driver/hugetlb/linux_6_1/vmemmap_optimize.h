/* SPDX-License-Identifier: GPL-2.0-only */
/* Optimises many huge pages for one flush, on Linux 6.1, which has no batched HVO of its own. */
#ifndef PVFLUSH_VMEMMAP_OPTIMIZE_H
#define PVFLUSH_VMEMMAP_OPTIMIZE_H

#include "hugetlb/batching.h"

/*
 * Optimises new pages with a reference count of zero, flushes, and frees their old vmemmap. A page
 * for whose page table there is no memory stays as it is.
 *
 * Sleeps, and needs a wrapper that has seen hvo_is_batching().
 */
void vmemmap_optimize(struct folio_run run);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives many huge pages their vmemmap back for one flush. */
#ifndef PVFLUSH_VMEMMAP_RESTORE_H
#define PVFLUSH_VMEMMAP_RESTORE_H

#include "hugetlb/pool_exit.h"

/*
 * Restores the optimised pages of a run that has left the pool. It stops at a page that it cannot
 * restore, and returns how many came before. Their memory comes from each page's own node, and
 * only for the first does @may_reclaim allow a wait for it.
 *
 * Sleeps, and needs a wrapper that has seen hvo_is_batching().
 */
unsigned int vmemmap_restore(const struct folio_run *run, bool may_reclaim);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds and counts huge pages, free or in use, by looking at each place in memory where one can
 * begin. A walk of the pool's lists would keep interrupts off for as long as the pool is large.
 *
 * Nothing here takes a lock or needs a hook, so it works on any kernel and with every feature off.
 * An answer is exact only while the pool is at rest.
 */
#ifndef PVFLUSH_CENSUS_H
#define PVFLUSH_CENSUS_H

#include <linux/hugetlb.h>
#include <linux/sysfs.h>

/* Must not sleep, and must bear with a folio that is being changed or freed. */
typedef bool folio_filter(struct folio *folio);

/*
 * The huge page of @order that begins at @pfn, if there is one and it passes @filter. Call this
 * with preemption off. The answer stays true only under pool_lock.
 */
struct folio *census_folio_at(unsigned long pfn, unsigned int order, folio_filter *filter);

/* Raises @pfn, a multiple of the page size, until census_folio_at() finds a page there. Sleeps. */
bool census_find(unsigned long *pfn, unsigned int order, folio_filter *filter);

/* In sysfs: saved_bytes, and optimized/ and zeroed/, which have a file for each page size. */
extern const struct attribute_group saved_bytes_files, optimized_files, zeroed_files;

#endif

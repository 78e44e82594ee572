// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

#include "hugetlb/zero/clear.h"

/* About 20 microseconds of work on hardware. */
#define PAGES_BETWEEN_BREAKS 64UL

static void (*zeroing_watcher)(unsigned long pfn, unsigned long pages);

void clear_watch(void (*watcher)(unsigned long pfn, unsigned long pages))
{
	WRITE_ONCE(zeroing_watcher, watcher);
}

void clear_range(unsigned long pfn, unsigned long pages)
{
	for (unsigned long i = 0; i < pages; i++) {
		if (i % PAGES_BETWEEN_BREAKS == 0)
			cond_resched();
		clear_page(pfn_to_kaddr(pfn + i));
	}
}

bool clear_with_workers(struct folio *folio)
{
	typeof(zeroing_watcher) watcher = READ_ONCE(zeroing_watcher);

	if (watcher)
		watcher(folio_pfn(folio), folio_nr_pages(folio));
	return false;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

#include "hugetlb/batching.h"
#include "hugetlb/worker_threads.h"
#include "hugetlb/workers.h"
#include "hugetlb/zero/clear.h"

#define PIECE_PAGES (PMD_SIZE >> PAGE_SHIFT)

static void (*zeroing_watcher)(unsigned long pfn);

void clear_watch(void (*watcher)(unsigned long pfn))
{
	WRITE_ONCE(zeroing_watcher, watcher);
}

void clear_announce(unsigned long pfn)
{
	typeof(zeroing_watcher) watcher = READ_ONCE(zeroing_watcher);

	if (watcher)
		watcher(pfn);
}

/* Some CPUs zero a long extent much faster than its pages one by one. Newer kernels use that. */
#ifdef clear_pages
#define EXTENT_PAGES PIECE_PAGES
#else
#define EXTENT_PAGES		    1UL
#define clear_pages(address, pages) clear_page(address)
#endif

void clear_range(unsigned long pfn, unsigned long pages)
{
	for (unsigned long done = 0; done < pages; done += EXTENT_PAGES) {
		cond_resched();
		clear_pages(pfn_to_kaddr(pfn + done), min(pages - done, EXTENT_PAGES));
	}
}

unsigned int clear_workers_wanted(void)
{
	/* Such a kernel's extents are longer still, so it should do what cannot be shared now. */
	if (EXTENT_PAGES > 1 && workers_are_on() && worker_find_cpu(numa_node_id()) < 0)
		return 0;
	return workers_wanted(GIGANTIC_PAGES / PIECE_PAGES);
}

/* One 1 GiB page, as the caller and its workers zero it. */
struct clearing {
	unsigned long pfn;
	atomic_t pieces_taken;
};

static unsigned int clear_piece(void *work, int nid)
{
	struct clearing *clearing = work;
	unsigned long piece = atomic_fetch_inc(&clearing->pieces_taken);

	if (piece >= GIGANTIC_PAGES / PIECE_PAGES)
		return 0;
	clear_range(clearing->pfn + piece * PIECE_PAGES, PIECE_PAGES);
	return 1;
}

void clear_gigantic(struct page *head, unsigned int workers)
{
	struct clearing clearing = { page_to_pfn(head) };
	nodemask_t home = nodemask_of_node(page_to_nid(head));

	workers_share(clear_piece, &clearing, &home, workers);
}

bool clear_with_workers(struct folio *folio)
{
	unsigned int workers;

	if (folio_nr_pages(folio) != GIGANTIC_PAGES)
		return false;

	clear_announce(folio_pfn(folio));
	workers = clear_workers_wanted();
	if (workers)
		clear_gigantic(&folio->page, workers);
	return workers;
}

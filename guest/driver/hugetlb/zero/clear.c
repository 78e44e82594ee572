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

#ifdef clear_pages

/* Some CPUs zero a long extent much faster than its pages one by one. */
static void clear_piece_at(unsigned long pfn)
{
	clear_pages(pfn_to_kaddr(pfn), PIECE_PAGES);
}

/* The kernel's own extents are longer than a piece, so without an idle CPU it is faster alone. */
static bool kernel_is_faster(void)
{
	return worker_find_cpu(numa_node_id()) < 0;
}

#else

static void clear_piece_at(unsigned long pfn)
{
	for (unsigned long i = 0; i < PIECE_PAGES; i++) {
		cond_resched();
		clear_page(pfn_to_kaddr(pfn + i));
	}
}

static bool kernel_is_faster(void)
{
	return false;
}

#endif

unsigned int clear_workers_wanted(void)
{
	unsigned int workers = workers_wanted(GIGANTIC_PAGES / PIECE_PAGES);

	return workers && !kernel_is_faster() ? workers : 0;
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
	clear_piece_at(clearing->pfn + piece * PIECE_PAGES);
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

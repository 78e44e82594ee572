// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>
#include <linux/sizes.h>

#include "hugetlb/batching.h"
#include "hugetlb/worker_threads.h"
#include "hugetlb/workers.h"
#include "hugetlb/zero/clear.h"

#define PIECE_PAGES (PMD_SIZE >> PAGE_SHIFT)
#define PIECES	    (GIGANTIC_PAGES / PIECE_PAGES)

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

/*
 * A piece is too short to get the most from such a CPU. So while there is nobody to share with, the
 * caller zeroes longer extents. A CPU that is busy now may be idle after the first of them.
 */
static unsigned int clear_until_a_cpu_is_idle(unsigned long pfn)
{
	const unsigned int extent = SZ_32M / PMD_SIZE;
	unsigned int pieces;

	for (pieces = 0; pieces < PIECES && worker_find_cpu(numa_node_id()) < 0; pieces += extent) {
		cond_resched();
		clear_pages(pfn_to_kaddr(pfn + pieces * PIECE_PAGES), extent * PIECE_PAGES);
	}
	return pieces;
}

#else

static void clear_piece_at(unsigned long pfn)
{
	for (unsigned long i = 0; i < PIECE_PAGES; i++) {
		cond_resched();
		clear_page(pfn_to_kaddr(pfn + i));
	}
}

static unsigned int clear_until_a_cpu_is_idle(unsigned long pfn)
{
	return 0;
}

#endif

unsigned int clear_workers_wanted(void)
{
	return workers_wanted(PIECES);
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

	if (piece >= PIECES)
		return 0;
	clear_piece_at(clearing->pfn + piece * PIECE_PAGES);
	return 1;
}

void clear_gigantic(struct page *head, unsigned int workers)
{
	struct clearing clearing = { page_to_pfn(head) };
	nodemask_t home = nodemask_of_node(page_to_nid(head));

	atomic_set(&clearing.pieces_taken, (int)clear_until_a_cpu_is_idle(clearing.pfn));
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

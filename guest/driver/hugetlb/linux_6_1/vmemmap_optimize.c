// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

#include <asm/pgalloc.h>

#include "core/stats.h"
#include "hugetlb/linux_6_1/vmemmap_optimize.h"
#include "hugetlb/linux_6_1/vmemmap.h"
#include "hugetlb/static_key.h"

/* Hot-added memory can hold its own vmemmap, which is not the page allocator's to have. */
static bool hosts_own_vmemmap(const struct folio *folio)
{
	unsigned long address = vmemmap_start(folio);
	pmd_t pmd = READ_ONCE(*pmd_at(address));

	if (pmd_leaf(pmd))
		return PageVmemmapSelfHosted(pmd_page(pmd) + pte_index(address));
	return PageVmemmapSelfHosted(pte_page(*pte_offset_kernel(&pmd, address)));
}

/* The kernel flushes its own splits under this lock, so one that is seen here is complete. */
static pmd_t read_settled(const pmd_t *pmd)
{
	pmd_t entry;

	spin_lock(&kernel_mm->page_table_lock);
	entry = *pmd;
	spin_unlock(&kernel_mm->page_table_lock);
	return entry;
}

static bool replace_leaf(pmd_t *pmd, struct page *backing, pte_t *table)
{
	bool still_leaf;

	spin_lock(&kernel_mm->page_table_lock);
	still_leaf = pmd_leaf(*pmd);
	if (still_leaf) {
		/* The 2 MiB of vmemmap will be freed page by page. Boot memory is split already. */
		if (!PageReserved(backing))
			split_page(backing, PMD_SHIFT - PAGE_SHIFT);

		/* A page-table walk that finds the table must find its entries. */
		smp_wmb();
		pmd_populate_kernel(kernel_mm, pmd, table);
	}
	spin_unlock(&kernel_mm->page_table_lock);
	return still_leaf;
}

/* Sets aside the page tables that one huge page can need, trying as hard as the kernel would. */
static bool reserve_tables(struct hstate *h, struct list_head *reserve)
{
	for (unsigned long offset = 0; offset < vmemmap_size(h); offset += PMD_SIZE) {
		struct page *page = alloc_page(GFP_PGTABLE_KERNEL);

		if (!page) {
			put_pages_list(reserve);
			return false;
		}
		list_add(&page->lru, reserve);
	}
	return true;
}

/*
 * Must not reclaim or call the OOM killer: either may free a huge page, which needs init_mm's lock.
 */
static pte_t *take_table(struct list_head *reserve)
{
	struct page *page = list_first_entry_or_null(reserve, struct page, lru);

	if (page)
		list_del(&page->lru);
	else
		page = alloc_page((GFP_PGTABLE_KERNEL | __GFP_NOWARN) & ~__GFP_DIRECT_RECLAIM);
	return page ? page_address(page) : NULL;
}

/* Maps the same memory with PTEs, and adds what needs a flush to @split. */
static bool split_pmd(unsigned long address, struct list_head *reserve, struct stale_vmemmap *split)
{
	pmd_t *pmd = pmd_at(address);
	pmd_t entry = read_settled(pmd);
	struct page *backing;
	pte_t *table;

	if (!pmd_leaf(entry))
		return true;

	backing = pmd_page(entry);
	table = take_table(reserve);
	if (!table)
		return false;

	for (unsigned int i = 0; i < PTRS_PER_PTE; i++)
		set_pte(&table[i], mk_pte(backing + i, PAGE_KERNEL));

	if (replace_leaf(pmd, backing, table))
		extend_stale_range(split, address & PMD_MASK, (address & PMD_MASK) + PMD_SIZE);
	else
		pte_free_kernel(kernel_mm, table);
	return true;
}

static bool split_folio_pmds(struct hstate *h, struct folio *folio, struct list_head *reserve,
			     struct stale_vmemmap *split)
{
	for (unsigned long offset = 0; offset < vmemmap_size(h); offset += PMD_SIZE)
		if (!split_pmd(vmemmap_start(folio) + offset, reserve, split))
			return false;
	return true;
}

static bool needs_split(struct hstate *h, const struct folio *folio)
{
	for (unsigned long offset = 0; offset < vmemmap_size(h); offset += PMD_SIZE)
		if (pmd_leaf(read_settled(pmd_at(vmemmap_start(folio) + offset))))
			return !hosts_own_vmemmap(folio);
	return false;
}

/* The pages at the start of a run that have no PMD left to split. */
static unsigned int count_split(const struct folio_run *run)
{
	unsigned int count = 0;
	struct folio *folio;

	for_each_run_folio(folio, run) {
		if (needs_split(run->h, folio))
			break;
		count++;
	}
	return count;
}

/*
 * Splits the PMDs of a run's pages, until memory runs out, and returns how many pages it got
 * through. The flush must come before any PTE changes: a CPU that holds a 2 MiB and a 4 KiB
 * translation that disagree may raise a machine check.
 */
static unsigned int split_run(const struct folio_run *run)
{
	struct stale_vmemmap split = STALE_VMEMMAP_INIT(split);
	unsigned int done;
	struct folio *folio;
	LIST_HEAD(reserve);

	/* The lock keeps out a split that has yet to be flushed. */
	mmap_read_lock(kernel_mm);
	done = count_split(run);
	mmap_read_unlock(kernel_mm);
	if (done == run->count)
		return done;

	/*
	 * Only a first page tries hard for tables. Later ones can use the vmemmap that earlier ones
	 * free.
	 */
	if (!done && !reserve_tables(run->h, &reserve))
		return 0;

	/*
	 * The kernel and other batches change PTEs under the read lock, so they wait for our flush.
	 */
	mmap_write_lock(kernel_mm);
	done = 0;
	for_each_run_folio(folio, run) {
		if (!hosts_own_vmemmap(folio) && !split_folio_pmds(run->h, folio, &reserve, &split))
			break;
		done++;
	}
	vmemmap_release(&split);
	mmap_write_unlock(kernel_mm);

	put_pages_list(&reserve);
	return done;
}

static void alias_tails(struct hstate *h, struct folio *folio, struct stale_vmemmap *stale)
{
	unsigned long start = vmemmap_start(folio), end = start + vmemmap_size(h);
	pte_t *pte = pte_at(start, NULL);
	pte_t alias = pfn_pte(pte_pfn(*pte), PAGE_KERNEL_RO);

	for (unsigned long address = start + PAGE_SIZE; address < end; address += PAGE_SIZE) {
		pte = pte_at(address, pte);
		list_add_tail(&pte_page(*pte)->lru, &stale->pages);
		set_pte(pte, alias);
	}
	extend_stale_range(stale, start + PAGE_SIZE, end);
}

/* Returns how many pages it got through before memory ran out. */
static unsigned int optimize_some(const struct folio_run *run)
{
	struct stale_vmemmap stale = STALE_VMEMMAP_INIT(stale);
	struct folio_run ready = *run;
	unsigned int optimized = 0;
	struct folio *folio;

	/* The key must be on before the first alias exists, or an alias passes for a head page. */
	hvo_key_hold();

	ready.count = split_run(run);

	/* Keeps out ptdump, which walks the kernel's page tables under the write lock. */
	mmap_read_lock(kernel_mm);
	for_each_run_folio(folio, &ready) {
		if (hosts_own_vmemmap(folio))
			continue;

		/* The key is on, so this needs none of the locks that patching does. */
		WARN_ON_ONCE(!static_key_fast_inc_not_disabled(&hugetlb_optimize_vmemmap_key.key));
		SetHPageVmemmapOptimized(&folio->page);
		alias_tails(run->h, folio, &stale);
		optimized++;
	}
	mmap_read_unlock(kernel_mm);
	vmemmap_release(&stale);

	stat_batch(BATCH_OPTIMIZE, huge_page_order(run->h), optimized);
	if (!ready.count)
		stat_add(STAT_SPLIT_NO_MEMORY, 1);
	return ready.count;
}

void vmemmap_optimize(struct folio_run run)
{
	while (run.count && hvo_is_enabled()) {
		/*
		 * Each round frees memory for the next one's tables. A page that still fails is
		 * skipped.
		 */
		unsigned int done = optimize_some(&run) ?: 1;

		for (run.count -= done; run.count && done; done--)
			run.first = list_next_entry(run.first, lru);
	}
}

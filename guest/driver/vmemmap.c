// SPDX-License-Identifier: GPL-2.0-only
#include <linux/mm.h>

#include <asm/pgalloc.h>

#include "batching.h"
#include "stats.h"
#include "vmemmap.h"
#include "vmemmap_address.h"
#include "vmemmap_pages.h"

#define WORDS_PER_STRUCT (sizeof(struct page) / sizeof(long))

DEFINE_KERNEL_CALL(void, flush_tlb_kernel_range, (unsigned long start, unsigned long end));

static struct mm_struct *kernel_mm;

/* Held from the split of a PMD to its flush, so that no other batch changes its PTEs before. */
static DEFINE_MUTEX(split_lock);

int vmemmap_bind(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_VARIABLE("init_mm", kernel_mm),
		KERNEL_FUNCTION(flush_tlb_kernel_range),
	};

	return symbols_bind(symbols, ARRAY_SIZE(symbols), why) ?: vmemmap_pages_bind(why);
}

static unsigned long vmemmap_start(const struct folio *folio)
{
	return (unsigned long)folio;
}

static unsigned long vmemmap_size(struct hstate *h)
{
	return pages_per_huge_page(h) * sizeof(struct page);
}

static pmd_t *pmd_at(unsigned long address)
{
	pgd_t *pgd = pgd_offset(kernel_mm, address);

	return pmd_offset(pud_offset(p4d_offset(pgd, address), address), address);
}

/* The PTE for @address, given the one for the page before it, or NULL. */
static pte_t *pte_at(unsigned long address, pte_t *previous)
{
	if (previous && !IS_ALIGNED(address, PMD_SIZE))
		return previous + 1;
	return pte_offset_kernel(pmd_at(address), address);
}

static void cover(struct stale_vmemmap *stale, unsigned long start, unsigned long end)
{
	stale->start = min(stale->start, start);
	stale->end = max(stale->end, end);
}

void vmemmap_merge(struct stale_vmemmap *to, struct stale_vmemmap *from)
{
	list_splice_tail_init(&from->pages, &to->pages);
	cover(to, from->start, from->end);
	from->start = ULONG_MAX;
	from->end = 0;
}

void vmemmap_release(struct stale_vmemmap *stale)
{
	/* The flush hook, if it is in place, sends a range of the vmemmap to the hypercall. */
	if (stale->end)
		kernel_call(flush_tlb_kernel_range)(stale->start, stale->end);

	vmemmap_pages_free(&stale->pages);
	*stale = (struct stale_vmemmap)STALE_VMEMMAP_INIT(*stale);
}

/*
 * The driver's own reference keeps the key on, so the count can change without the locks that
 * static_branch_inc() takes for the sake of patching.
 */
static void add_key_references(int count)
{
	atomic_add(count, &hugetlb_optimize_vmemmap_key.key.enabled);
}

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
		/* Its pages will be freed singly. Boot memory is single pages already. */
		if (!PageReserved(backing))
			split_page(backing, PMD_SHIFT - PAGE_SHIFT);

		/* A page-table walk that finds the table must find its entries. */
		smp_wmb();
		pmd_populate_kernel(kernel_mm, pmd, table);
	}
	spin_unlock(&kernel_mm->page_table_lock);
	return still_leaf;
}

/* Maps the same memory with PTEs, and adds what needs a flush to @split. */
static bool split_pmd(unsigned long address, gfp_t gfp, struct stale_vmemmap *split)
{
	pmd_t *pmd = pmd_at(address);
	pmd_t entry = read_settled(pmd);
	struct page *backing;
	pte_t *table;

	if (!pmd_leaf(entry))
		return true;

	backing = pmd_page(entry);
	table = (pte_t *)__get_free_page(gfp);
	if (!table)
		return false;

	for (unsigned int i = 0; i < PTRS_PER_PTE; i++)
		set_pte(&table[i], mk_pte(backing + i, PAGE_KERNEL));

	if (replace_leaf(pmd, backing, table))
		cover(split, address & PMD_MASK, (address & PMD_MASK) + PMD_SIZE);
	else
		pte_free_kernel(kernel_mm, table);
	return true;
}

static bool split_folio_pmds(struct hstate *h, struct folio *folio, gfp_t gfp,
			     struct stale_vmemmap *split)
{
	for (unsigned long offset = 0; offset < vmemmap_size(h); offset += PMD_SIZE)
		if (!split_pmd(vmemmap_start(folio) + offset, gfp, split))
			return false;
	return true;
}

/*
 * Splits the PMDs of a run's pages, until memory runs out, and returns how many pages it got
 * through. The flush must come before any PTE changes: a CPU that holds a 2 MiB and a 4 KiB
 * translation that disagree may raise a machine check.
 */
static unsigned int split_run(const struct folio_run *run)
{
	struct stale_vmemmap split = STALE_VMEMMAP_INIT(split);
	unsigned int done = 0;
	struct folio *folio;

	mutex_lock(&split_lock);
	for_each_run_folio(folio, run) {
		/* Where earlier pages have vmemmap to give, that is better than the OOM killer. */
		gfp_t gfp = GFP_PGTABLE_KERNEL | (done ? __GFP_NORETRY | __GFP_NOWARN : 0);

		if (!hosts_own_vmemmap(folio) && !split_folio_pmds(run->h, folio, gfp, &split))
			break;
		done++;
	}
	vmemmap_release(&split);
	mutex_unlock(&split_lock);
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
	cover(stale, start + PAGE_SIZE, end);
}

unsigned int vmemmap_optimize(const struct folio_run *run, struct stale_vmemmap *stale)
{
	struct folio_run ready = *run;
	unsigned int optimized = 0;
	struct folio *folio;

	/* The key must be on before the first alias exists, or an alias passes for a head page. */
	hvo_hold_key();

	/* Keeps out ptdump, which walks the kernel's page tables under the write lock. */
	mmap_read_lock(kernel_mm);
	ready.count = split_run(run);
	for_each_run_folio(folio, &ready) {
		if (hosts_own_vmemmap(folio))
			continue;

		add_key_references(1);
		SetHPageVmemmapOptimized(&folio->page);
		alias_tails(run->h, folio, stale);
		optimized++;
	}
	mmap_read_unlock(kernel_mm);

	stat_batch(BATCH_OPTIMIZE, huge_page_order(run->h), optimized);
	if (!ready.count)
		stat_add(STAT_SPLIT_NO_MEMORY, 1);
	return ready.count;
}

/*
 * Only the first few tails have fields of their own, and they are in the page that was kept. All
 * that are restored are alike, so one of them is held in registers and nothing needs reading.
 */
static void fill_tails(struct page *structs, struct folio *folio)
{
	const unsigned long *model = (unsigned long *)folio_page(folio, STRUCTS_PER_PAGE - 1);
	unsigned long tail[WORDS_PER_STRUCT], *next = (unsigned long *)structs;

#pragma GCC unroll 8
	for (unsigned int word = 0; word < WORDS_PER_STRUCT; word++)
		tail[word] = model[word];

	/* The zone and the node stay. A flag of that one page must not spread to the others. */
	tail[offsetof(struct page, flags) / sizeof(long)] &= ~PAGEFLAGS_MASK;

	for (unsigned int i = 0; i < STRUCTS_PER_PAGE; i++)
#pragma GCC unroll 8
		for (unsigned int word = 0; word < WORDS_PER_STRUCT; word++)
			*next++ = tail[word];
}

static void unalias_tails(struct folio *folio, struct list_head *pages, struct stale_vmemmap *stale)
{
	unsigned long start = vmemmap_start(folio) + PAGE_SIZE, address = start;
	struct page *page;
	pte_t *pte = NULL;

	list_for_each_entry(page, pages, lru)
		fill_tails(page_address(page), folio);

	/* A CPU that finds a new PTE must find the tails behind it. */
	smp_wmb();

	mmap_read_lock(kernel_mm);
	list_for_each_entry(page, pages, lru) {
		pte = pte_at(address, pte);
		set_pte(pte, mk_pte(page, PAGE_KERNEL));
		address += PAGE_SIZE;
	}
	mmap_read_unlock(kernel_mm);
	cover(stale, start, address);
}

static bool restore_tails(struct hstate *h, struct folio *folio, int nid,
			  struct stale_vmemmap *stale)
{
	gfp_t gfp = GFP_KERNEL | __GFP_NORETRY | __GFP_THISNODE | __GFP_NOWARN;
	LIST_HEAD(pages);

	/* Once a restored page waits to be freed, ending the batch is better than reclaim. */
	if (stale->end)
		gfp &= ~__GFP_DIRECT_RECLAIM;

	if (!vmemmap_pages_allocate(vmemmap_size(h) / PAGE_SIZE, nid, gfp, &pages))
		return false;

	unalias_tails(folio, &pages, stale);
	return true;
}

/* Only after the flush: until then a CPU may read an alias, and must take it for one. */
static void mark_restored(const struct folio_run *run)
{
	struct folio *folio;
	int restored = 0;

	for_each_run_folio(folio, run) {
		if (HPageVmemmapOptimized(&folio->page)) {
			ClearHPageVmemmapOptimized(&folio->page);
			restored++;
		}
	}
	add_key_references(-restored);
	stat_batch(BATCH_RESTORE, huge_page_order(run->h), restored);
}

unsigned int vmemmap_restore(const struct folio_run *run)
{
	struct stale_vmemmap stale = STALE_VMEMMAP_INIT(stale);
	struct folio_run done = { run->h, run->first, 0 };
	struct folio *folio;

	for_each_run_folio(folio, run) {
		int nid = folio_nid(folio);

		if (HPageVmemmapOptimized(&folio->page)) {
			hvo_hold_key();
			/* A page whose poisoned parts are unknown is never freed. */
			if (HPageRawHwpUnreliable(&folio->page))
				break;
			if (!restore_tails(run->h, folio, nid, &stale)) {
				/* After the first page, this merely ends the batch. */
				stat_add(STAT_RESTORE_NO_MEMORY, !stale.end);
				break;
			}
			cond_resched();
		}
		done.count++;
	}

	if (stale.end) {
		vmemmap_release(&stale);
		mark_restored(&done);
	}
	return done.count;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * /proc/vmemmap_audit compares the page tables of the whole vmemmap with what the huge pages
 * say about themselves. It shares no code with the driver, and needs the pool to be at rest.
 */
#include <linux/hugetlb.h>
#include <linux/jhash.h>
#include <linux/memory_hotplug.h>
#include <linux/module.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>
#include <linux/workqueue.h>

#define BLOCK_PAGES	 (PMD_SIZE / PAGE_SIZE)
#define STRUCTS_PER_PAGE (PAGE_SIZE / sizeof(struct page))

/*
 * On 6.12, only a debugging or hardening option turns on the allocator's checks of struct pages.
 * init_on_alloc=1 does, but then every huge page is zeroed, which takes minutes and gigabytes of an
 * emulated guest. The checks have a static key of their own, and stay on when the zeroing stops.
 */
static bool stop_zeroing;
module_param(stop_zeroing, bool, 0444);
MODULE_PARM_DESC(stop_zeroing, "Undo init_on_alloc=1 while loaded, but keep its page checks");

struct audit {
	unsigned long optimized;
	unsigned long plain;
	unsigned long errors;
	unsigned long first_pfn;
};

static pte_t entry_for(const struct page *page)
{
	unsigned int level;

	return *lookup_address((unsigned long)page, &level);
}

static bool is_unsplit(const struct page *page)
{
	unsigned int level;

	return lookup_address((unsigned long)page, &level) && level != PG_LEVEL_4K;
}

#ifdef NR_VMEMMAP_TAILS

/*
 * The tails of all optimised pages of one order and zone map one shared page. That page is
 * writable, so a stray write does not fault, but shows as a struct page unlike the others, or as a
 * new checksum.
 */
static u32 first_checksums[MAX_NUMNODES][MAX_NR_ZONES][NR_VMEMMAP_TAILS];

/* Not byte for byte: a page from early boot keeps list pointers that tails do not use. */
static bool are_alike(const struct page *one, const struct page *other)
{
	return one->flags.f == other->flags.f && one->compound_info == other->compound_info &&
	       one->mapping == other->mapping && one->private == other->private &&
	       one->page_type == other->page_type && page_ref_count(one) == page_ref_count(other);
}

static bool is_unchanged(const struct page *tails, u32 *first_checksum)
{
	/* Never 0, which stands for a page that has not been seen yet. */
	u32 checksum = jhash(tails, PAGE_SIZE, 0) | 1;

	for (int i = 1; i < STRUCTS_PER_PAGE; i++)
		if (!are_alike(tails, tails + i))
			return false;
	return (cmpxchg(first_checksum, 0, checksum) ?: checksum) == checksum;
}

static void audit_shared_tails(struct audit *audit, int nid)
{
	for (int zone = 0; zone < MAX_NR_ZONES; zone++) {
		for (int i = 0; i < NR_VMEMMAP_TAILS; i++) {
			struct page *shared = NODE_DATA(nid)->node_zones[zone].vmemmap_tails[i];

			audit->errors += shared && !is_unchanged(page_address(shared),
								 &first_checksums[nid][zone][i]);
		}
	}
}

static bool is_mapped_right(struct page *page, struct page *optimized_head)
{
	struct page **shared = page_zone(page)->vmemmap_tails;
	pte_t entry = entry_for(page);

	if (optimized_head && page != optimized_head)
		return pte_page(entry) ==
		       shared[compound_order(optimized_head) - VMEMMAP_TAIL_MIN_ORDER];

	for (int i = 0; i < NR_VMEMMAP_TAILS; i++)
		if (pte_page(entry) == shared[i])
			return false;
	return pte_write(entry);
}

static void show_key(struct seq_file *file)
{
	/* A kernel with shared tails has no static key for HVO. */
}

#else

static void audit_shared_tails(struct audit *audit, int nid)
{
	/* This kernel has no shared tails. */
}

/*
 * A kernel that maps the 1 GiB pages of its command line optimised from the start write-protects
 * too few of their tails: it takes the number of struct pages for their size in bytes. Such a page
 * still has the head that the boot allocator gave it, whereas optimising replaces the head.
 */
static bool is_left_writable_by_boot(struct page *tail, struct page *head)
{
#ifdef CONFIG_SPARSEMEM_VMEMMAP_PREINIT
	return preinited_vmemmap_section(__pfn_to_section(page_to_pfn(head))) &&
	       PageReserved(pte_page(entry_for(head))) &&
	       (tail - head) * sizeof(struct page) >= compound_nr(head);
#else
	return false;
#endif
}

/* Tails of an optimised page are read-only aliases of its head. All else is writable. */
static bool is_mapped_right(struct page *page, struct page *optimized_head)
{
	pte_t entry = entry_for(page);

	if (!optimized_head || page == optimized_head)
		return pte_write(entry);
	if (pte_pfn(entry) != pte_pfn(entry_for(optimized_head)))
		return false;
	return !pte_write(entry) || is_left_writable_by_boot(page, optimized_head);
}

static void show_key(struct seq_file *file)
{
	seq_printf(file, "key_references %d\n",
		   static_key_count(&hugetlb_optimize_vmemmap_key.key));
}

#endif

static void audit_block(struct audit *audit, struct page *block)
{
	struct page *head = PageHuge(block) ? compound_head(block) : NULL;
	bool optimized = head && folio_test_hugetlb_vmemmap_optimized(page_folio(head));

	if (head == block) {
		audit->optimized += optimized;
		audit->plain += !optimized;
		audit->first_pfn = audit->first_pfn ?: page_to_pfn(head);
	}

	/* One large entry maps the struct pages of this block, so HVO has not touched them. */
	if (!head && is_unsplit(block))
		return;

	for (struct page *page = block; page < block + BLOCK_PAGES; page += STRUCTS_PER_PAGE) {
		audit->errors += !is_mapped_right(page, optimized ? head : NULL);
		audit->errors += head && compound_head(page) != head;
	}
}

static int show_audit(struct seq_file *file, void *unused)
{
	struct audit audit = {};
	int nid;

	/* The kernel frees some huge pages from a work item. */
	__flush_workqueue(SCHEDULE_WORK_QUEUE);

	for_each_node_state(nid, N_MEMORY) {
		unsigned long pfn = ALIGN(node_start_pfn(nid), BLOCK_PAGES);

		for (; pfn < node_end_pfn(nid); pfn += BLOCK_PAGES)
			if (pfn_to_online_page(pfn))
				audit_block(&audit, pfn_to_page(pfn));
		audit_shared_tails(&audit, nid);
	}

	seq_printf(file, "optimized=%lu plain=%lu errors=%lu\n", audit.optimized, audit.plain,
		   audit.errors);
	show_key(file);
	seq_printf(file, "first_pfn %lu\n", audit.first_pfn);
	return 0;
}

static int __init audit_init(void)
{
	if (stop_zeroing)
		static_branch_disable(&init_on_alloc);
	return proc_create_single("vmemmap_audit", 0400, NULL, show_audit) ? 0 : -ENOMEM;
}
module_init(audit_init);

static void __exit audit_exit(void)
{
	remove_proc_entry("vmemmap_audit", NULL);
	if (stop_zeroing)
		static_branch_enable(&init_on_alloc);
}
module_exit(audit_exit);

MODULE_DESCRIPTION("Checks the vmemmap of every page against the huge pages' own state");
MODULE_LICENSE("GPL");

// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kobject.h>
#include <linux/memory_hotplug.h>

#include "hugetlb/tend/census.h"
#include "hugetlb/zero/marks.h"

#define ORDER_2M (PMD_SHIFT - PAGE_SHIFT)
#define ORDER_1G (PUD_SHIFT - PAGE_SHIFT)

struct folio *census_folio_at(unsigned long pfn, unsigned int order, folio_filter *filter)
{
	struct page *page = pfn_to_online_page(pfn);

	if (!page || !PageHead(page) || !PageHuge(page) || compound_order(page) != order)
		return NULL;
	return filter((struct folio *)page) ? (struct folio *)page : NULL;
}

static unsigned long end_of_memory(void)
{
	unsigned long end = 0;
	int nid;

	for_each_node_state(nid, N_MEMORY)
		end = max(end, node_end_pfn(nid));
	return end;
}

bool census_find(unsigned long *pfn, unsigned int order, folio_filter *filter)
{
	for (unsigned long end = end_of_memory(); *pfn < end; *pfn += BIT(order)) {
		bool found;

		cond_resched();
		/* A task that lost its CPU here could outlast the removal of the struct page. */
		preempt_disable();
		found = census_folio_at(*pfn, order, filter);
		preempt_enable();
		if (found)
			return true;
	}
	return false;
}

static unsigned long count_pages(unsigned int order, folio_filter *filter)
{
	unsigned long count = 0;

	for (unsigned long pfn = 0; census_find(&pfn, order, filter); pfn += BIT(order))
		count++;
	return count;
}

static bool is_optimized(struct folio *folio)
{
	return folio_test_hugetlb_vmemmap_optimized(folio);
}

static bool is_zeroed(struct folio *folio)
{
	return marks_zero_bytes(folio) == folio_size(folio);
}

/* An optimised page keeps one page of its vmemmap. */
static unsigned long bytes_saved_by(unsigned int order)
{
	return count_pages(order, is_optimized) * ((sizeof(struct page) << order) - PAGE_SIZE);
}

static ssize_t saved_bytes_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	return sysfs_emit(buffer, "%lu\n", bytes_saved_by(ORDER_2M) + bytes_saved_by(ORDER_1G));
}

static struct kobj_attribute saved_bytes_file = __ATTR_RO(saved_bytes);

const struct attribute_group saved_bytes_files = {
	.attrs = (struct attribute *[]){ &saved_bytes_file.attr, NULL },
};

/* A file that counts the huge pages of one size that pass a filter. */
struct count_attribute {
	struct kobj_attribute file;
	unsigned int order;
	folio_filter *filter;
};

static ssize_t count_show(struct kobject *kobj, struct kobj_attribute *file, char *buffer)
{
	const struct count_attribute *count = container_of(file, struct count_attribute, file);

	return sysfs_emit(buffer, "%lu\n", count_pages(count->order, count->filter));
}

#define COUNT_FILE(size, order, filter)                                                      \
	(&(struct count_attribute){                                                          \
		{ .attr = { .name = "hugepages-" size, .mode = 0444 }, .show = count_show }, \
		order,                                                                       \
		filter }                                                                     \
		  .file.attr)

/* The files have the names that the kernel gives its pools. */
#define COUNT_FILES(filter)                                              \
	((struct attribute *[]){ COUNT_FILE("2048kB", ORDER_2M, filter), \
				 COUNT_FILE("1048576kB", ORDER_1G, filter), NULL })

const struct attribute_group optimized_files = {
	.name = "optimized",
	.attrs = COUNT_FILES(is_optimized),
};

const struct attribute_group zeroed_files = {
	.name = "zeroed",
	.attrs = COUNT_FILES(is_zeroed),
};

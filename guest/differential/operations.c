// SPDX-License-Identifier: GPL-2.0-only
#include <errno.h>
#include <fcntl.h>
#include <linux/mempolicy.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/differential/operations.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"

#define PICK(array) ((array)[random_below(ARRAY_SIZE(array))])

#define HVO_SYSCTL "/proc/sys/vm/hugetlb_optimize_vmemmap"

#define HUGE_PAGE_SIZE (2UL << 20)
#define GIGANTIC_SHIFT 30
#define MAX_TOUCHED    6U
#define NODE_MASK_BITS 64UL

/* More than the driver's batch, so that some operations take several. */
#define MANY_PAGES 1100U

/* How many pages fit on a node is chance, so a pool that is larger than this is emptied. */
#define MAX_POOL_PAGES 1300

/* More than two batches. */
#define LARGE_POOL_PAGES 2112U

struct mapping {
	char *base;
	unsigned int pages;
	/* The first byte of each page, or 0 if it has not been written. */
	char marks[MANY_PAGES];
};

static struct mapping mappings[8];

static unsigned int random_below(size_t limit)
{
	return (unsigned int)((size_t)lrand48() % limit);
}

/* Mostly a small number, so that operations fall on both sides of the limits that they set. */
static unsigned int page_count(void)
{
	static const unsigned int limits[] = { 2, 8, 8, 32, 32, 32, 128 };

	return random_below(12) ? random_below(PICK(limits)) : MANY_PAGES - 1 - random_below(128);
}

static void print_result(long result)
{
	printf(" -> %s", result < 0 ? strerrorname_np(errno) : "ok");
}

static void write_setting(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	/* The second node is missing on a kernel that cannot emulate one. */
	printf("write %s %s", path, text);
	print_result(fd < 0 ? -1 : write(fd, text, strlen(text)));
	if (fd >= 0)
		close(fd);
}

static void write_number(const char *path, unsigned long number)
{
	char text[32];

	snprintf(text, sizeof(text), "%lu", number);
	write_setting(path, text);
}

static long read_number(const char *path)
{
	char *text = read_first_line(path);
	long number = text ? strtol(text, NULL, 10) : 0;

	free(text);
	return number;
}

/*
 * A stock kernel can count more surplus pages on a node than pages in all. 6.12 then takes a write
 * to the other node's pool as a request for all memory, and how much that gets is chance.
 */
static bool node_surplus_exceeds_total(void)
{
	return read_number(NODE_POOLS(0) SMALL "surplus_hugepages") >
		       read_number(NODE_POOLS(0) SMALL "nr_hugepages") ||
	       read_number(NODE_POOLS(1) SMALL "surplus_hugepages") >
		       read_number(NODE_POOLS(1) SMALL "nr_hugepages");
}

static void resize_pool(void)
{
	static const char *const files[] = {
		POOLS SMALL "nr_hugepages",	    POOLS SMALL "nr_hugepages_mempolicy",
		NODE_POOLS(0) SMALL "nr_hugepages", NODE_POOLS(1) SMALL "nr_hugepages",
		"/proc/sys/vm/nr_hugepages",	    "/proc/sys/vm/nr_hugepages_mempolicy",
	};
	const char *file = node_surplus_exceeds_total() ? files[0] : PICK(files);

	write_number(file, page_count());
}

/* Only gives up 1 GiB pages that were reserved at boot: whether a new one is found is chance. */
static void give_up_gigantic(void)
{
	if (random_below(4))
		write_setting(NODE_POOLS(1) GIGANTIC "demote", "0");
	else if (random_below(2))
		write_setting(POOLS GIGANTIC "demote", "1");
	else
		write_setting(NODE_POOLS(0) GIGANTIC "nr_hugepages", "0");
}

static void set_overcommit(void)
{
	write_number(POOLS SMALL "nr_overcommit_hugepages",
		     random_below(2) ? MANY_PAGES : page_count());
}

static void switch_hvo(void)
{
	write_number(HVO_SYSCTL, random_below(4) != 0);
}

static void set_cgroup_limit(void)
{
	const char *file =
		random_below(2) ? CGROUP "hugetlb.2MB.max" : CGROUP "hugetlb.2MB.rsvd.max";

	if (random_below(4))
		write_setting(file, "max");
	else
		write_number(file, page_count() * HUGE_PAGE_SIZE);
}

static void set_cpuset(void)
{
	static const char *const nodes[] = { "0", "1", "0-1", "0-1" };

	write_setting(CGROUP "cpuset.mems", PICK(nodes));
}

static void use_policy(int mode, unsigned long nodes)
{
	printf("set_mempolicy %d %#lx", mode, nodes);
	print_result(syscall(SYS_set_mempolicy, mode, &nodes, NODE_MASK_BITS));
}

static void set_policy(void)
{
	static const int modes[] = { MPOL_DEFAULT,    MPOL_DEFAULT,   MPOL_BIND,
				     MPOL_INTERLEAVE, MPOL_PREFERRED, MPOL_PREFERRED_MANY };
	int mode = PICK(modes);

	use_policy(mode, mode == MPOL_DEFAULT ? 0 : 1 + random_below(3));
}

static int map(struct mapping *mapping, struct error *error)
{
	unsigned int pages = 1 + page_count();
	int flags = random_below(2) ? MAP_SHARED : MAP_PRIVATE;
	int fd = -1;

	flags |= random_below(3) ? 0 : MAP_NORESERVE;
	if (random_below(4))
		flags |= MAP_ANONYMOUS | MAP_HUGETLB;
	else if ((fd = open(LIMITED_MOUNT "/file", O_RDWR | O_CREAT, 0600)) < 0 ||
		 unlink(LIMITED_MOUNT "/file"))
		return error_errno(error, "cannot make " LIMITED_MOUNT "/file");

	char *base = mmap(NULL, pages * HUGE_PAGE_SIZE, PROT_READ | PROT_WRITE, flags, fd, 0);

	printf("mmap %u %#x", pages, flags);
	print_result(base == MAP_FAILED ? -1 : 0);
	if (base != MAP_FAILED)
		*mapping = (struct mapping){ .base = base, .pages = pages };
	if (fd >= 0)
		close(fd);
	return 0;
}

static void unmap(struct mapping *mapping)
{
	printf("munmap %u", mapping->pages);
	print_result(munmap(mapping->base, mapping->pages * HUGE_PAGE_SIZE));
	mapping->base = NULL;
}

/* Populating gives an errno where a plain store would give SIGBUS. */
static void touch(struct mapping *mapping)
{
	unsigned int page = random_below(mapping->pages);
	unsigned int end = page + 1 + random_below(MAX_TOUCHED);
	int result = 0;

	printf("touch %u-%u", page, end);
	for (; page < end && page < mapping->pages; page++) {
		char *address = mapping->base + page * HUGE_PAGE_SIZE;

		result = madvise(address, HUGE_PAGE_SIZE, MADV_POPULATE_WRITE);
		if (result)
			break;
		*address = mapping->marks[page] = (char)(1 + random_below(INT8_MAX));
	}
	print_result(result);
}

static void punch(struct mapping *mapping)
{
	unsigned int pages = 1 + random_below(mapping->pages);
	int advice = random_below(2) ? MADV_DONTNEED : MADV_REMOVE;

	memset(mapping->marks, 0, pages);
	printf("madvise %u %d", pages, advice);
	print_result(madvise(mapping->base, pages * HUGE_PAGE_SIZE, advice));
}

static void migrate(struct mapping *mapping)
{
	unsigned long nodes = 1UL << random_below(2);

	printf("mbind %#lx", nodes);
	print_result(syscall(SYS_mbind, mapping->base, mapping->pages * HUGE_PAGE_SIZE, MPOL_BIND,
			     &nodes, NODE_MASK_BITS, MPOL_MF_MOVE | MPOL_MF_STRICT));
}

static int use_mapping(struct error *error)
{
	static void (*const uses[])(struct mapping *) = { touch, touch, touch,	unmap,
							  unmap, punch, migrate };
	struct mapping *mapping = &PICK(mappings);

	if (!mapping->base)
		return map(mapping, error);
	PICK(uses)(mapping);
	return 0;
}

static int check_contents(const struct mapping *mapping, struct error *error)
{
	for (unsigned int page = 0; mapping->base && page < mapping->pages; page++)
		if (mapping->marks[page] &&
		    mapping->base[page * HUGE_PAGE_SIZE] != mapping->marks[page])
			return error_set(error, "the contents of page %u have changed", page);
	return 0;
}

static void empty_pool(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++) {
		if (mappings[i].base) {
			unmap(&mappings[i]);
			printf("; ");
		}
	}
	write_number(POOLS SMALL "nr_hugepages", 0);
}

static void *map_gigantic(size_t pages, int flags)
{
	void *base = mmap(NULL, pages << GIGANTIC_SHIFT, PROT_READ | PROT_WRITE,
			  flags | MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB |
				  GIGANTIC_SHIFT << MAP_HUGE_SHIFT,
			  -1, 0);

	printf("mmap %zu GiB %#x", pages, flags);
	print_result(base == MAP_FAILED ? -1 : 0);
	return base;
}

static void unmap_gigantic(void *base, size_t pages)
{
	printf("munmap %zu GiB", pages);
	print_result(munmap(base, pages << GIGANTIC_SHIFT));
}

/*
 * Whether a free GiB can be found is chance on node 0, which holds the kernel, and anywhere once
 * memory has been used and freed. So these steps come before all others, and keep to node 1.
 */
int do_gigantic_operations(int (*end_step)(struct error *error), struct error *error)
{
	void *from_boot, *reserved, *unreserved;
	int failed = 0;

	write_number(POOLS GIGANTIC "nr_overcommit_hugepages", 3);
	failed |= end_step(error);
	if (!read_number(POOLS GIGANTIC "nr_overcommit_hugepages"))
		return failed;

	from_boot = map_gigantic(2, 0);
	printf("; ");
	use_policy(MPOL_BIND, 1UL << 1);
	failed |= end_step(error);
	reserved = map_gigantic(2, 0);
	failed |= end_step(error);
	unreserved = map_gigantic(1, MAP_NORESERVE);
	printf("; touch 1 GiB");
	print_result(madvise(unreserved, 1UL << GIGANTIC_SHIFT, MADV_POPULATE_WRITE));
	failed |= end_step(error);
	unmap_gigantic(unreserved, 1);
	failed |= end_step(error);
	unmap_gigantic(reserved, 2);
	failed |= end_step(error);
	/* Beyond the overcommit limit, so the kernel must free the pages that it has gathered. */
	map_gigantic(4, 0);
	failed |= end_step(error);
	unmap_gigantic(from_boot, 2);
	printf("; ");
	use_policy(MPOL_DEFAULT, 0);
	return failed | end_step(error);
}

int do_large_resizes(int (*end_step)(struct error *error), struct error *error)
{
	int failed;

	write_setting(CGROUP "cpuset.mems", "0-1");
	printf("; ");
	use_policy(MPOL_DEFAULT, 0);
	printf("; ");
	write_number(HVO_SYSCTL, 1);
	printf("; ");
	empty_pool();
	failed = end_step(error);

	for (int step = 1; !failed && step < LARGE_RESIZE_STEPS; step++) {
		write_number(POOLS SMALL "nr_hugepages", step % 2 ? LARGE_POOL_PAGES : 0);
		failed = end_step(error);
	}
	return failed;
}

int do_random_operation(struct error *error)
{
	static void (*const settings[])(void) = {
		resize_pool,	  resize_pool, resize_pool, set_overcommit, set_cgroup_limit,
		give_up_gigantic, switch_hvo,  set_cpuset,  set_policy,
	};
	/* The weight of using a mapping, against one for each of the settings. */
	const unsigned int uses = 8;
	unsigned int choice;

	for (size_t i = 0; i < ARRAY_SIZE(mappings); i++)
		if (check_contents(&mappings[i], error))
			return -1;
	if (read_number(POOLS SMALL "nr_hugepages") > MAX_POOL_PAGES) {
		empty_pool();
		return 0;
	}
	choice = random_below(uses + ARRAY_SIZE(settings));
	if (choice < uses)
		return use_mapping(error);
	settings[choice - uses]();
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/pool.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/mempolicy.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "guest/bench/knob.h"
#include "shared/lib/strings.h"
#include "shared/protocol/catalogue.h"

#define NODE_PREFIX "/sys/devices/system/node/node"
#define POOLS	    "/sys/kernel/mm/hugepages/"
/* The most that x86 Linux can be built for. */
#define MAX_NODES 1024

struct pool_counts {
	int64_t size, surplus, free;
};

/* One node's part of the pool of one page size. */
struct node_pool {
	char *path;
	char *pool; /* the directory of the whole pool */
	unsigned long node;
	struct pool_counts saved;
};

static struct node_pool *node_pools;
static size_t node_pool_count;
static bool several_nodes;

#define for_each_node_pool(part)                                                                 \
	for (const struct node_pool *(part) = node_pools; (part) < node_pools + node_pool_count; \
	     (part)++)

static const char *pool_file(const char *directory, const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", directory, name);
	return path;
}

int64_t pool_size(const char *pool)
{
	int64_t all = knob_number(pool_file(pool, "nr_hugepages"));

	return all < 0 ? -1 : all - knob_number(pool_file(pool, "surplus_hugepages"));
}

static struct pool_counts read_counts(const char *directory)
{
	struct pool_counts counts = { .size = pool_size(directory) };

	counts.surplus = knob_number(pool_file(directory, "surplus_hugepages"));
	counts.free = knob_number(pool_file(directory, "free_hugepages"));
	return counts;
}

void pools_save(void)
{
	glob_t found = { 0 };
	/* A kernel that is built without NUMA has no nodes. */
	bool has_nodes = !glob(NODE_PREFIX "*/hugepages/hugepages-*/", 0, NULL, &found);

	if (!has_nodes)
		glob(POOLS "hugepages-*/", 0, NULL, &found);
	node_pool_count = found.gl_pathc;
	node_pools = checked(calloc(node_pool_count + 1, sizeof(*node_pools)));
	for (size_t i = 0; i < node_pool_count; i++) {
		const char *path = found.gl_pathv[i];

		node_pools[i] = (struct node_pool){
			.path = checked(strdup(path)),
			.pool = format_text(POOLS "%s", strstr(path, "hugepages-")),
			.node = has_nodes ? strtoul(path + strlen(NODE_PREFIX), NULL, 10) : 0,
			.saved = read_counts(path),
		};
		several_nodes |= node_pools[i].node != node_pools[0].node;
	}
	globfree(&found);
}

/*
 * The node's own nr_hugepages will not do: Linux 6.1 adds the other nodes' surplus pages to the
 * number written there. So this resizes the whole pool, under a memory policy that names the node.
 */
static int resize_node(const struct node_pool *part, int64_t pages, struct error *error)
{
	unsigned long nodes[MAX_NODES / LONG_BIT] = { 0 }, old_nodes[MAX_NODES / LONG_BIT];
	int64_t change = pages - pool_size(part->path), total = pool_size(part->pool) + change;
	int old_policy, failed;

	if (!change)
		return 0;
	if (!several_nodes)
		return knob_set(pool_file(part->pool, "nr_hugepages"), total, error);

	nodes[part->node / LONG_BIT] = 1UL << part->node % LONG_BIT;
	/* Both calls take one more than the number of bits. */
	if (syscall(SYS_get_mempolicy, &old_policy, old_nodes, MAX_NODES + 1, NULL, 0) ||
	    syscall(SYS_set_mempolicy, MPOL_PREFERRED, nodes, MAX_NODES + 1))
		return error_errno(error, "cannot resize the pool of node %lu", part->node);
	failed = knob_set(pool_file(part->pool, "nr_hugepages_mempolicy"), total, error);
	syscall(SYS_set_mempolicy, old_policy, old_nodes, MAX_NODES + 1);
	return failed;
}

/*
 * The kernel frees and demotes pages from each node in turn, whichever nodes the added pages came
 * from. It could thus take a page of the machine's own, and a 1 GiB page may never be had again.
 */
static bool must_choose_nodes(const char *pool)
{
	for_each_node_pool(part)
		if (several_nodes && !strcmp(part->pool, pool) &&
		    (part->saved.size || part->saved.surplus))
			return true;
	return false;
}

static int64_t added_pages(const struct node_pool *part, const char *pool)
{
	return strcmp(part->pool, pool) ? 0 : MAX(pool_size(part->path) - part->saved.size, 0);
}

int pool_resize(const char *pool, int64_t pages, struct error *error)
{
	if (!must_choose_nodes(pool) || pages >= pool_size(pool))
		return knob_set(pool_file(pool, "nr_hugepages"), pages, error);

	for_each_node_pool(part) {
		int64_t added = added_pages(part, pool), excess = pool_size(pool) - pages;

		if (added && excess > 0 &&
		    resize_node(part, pool_size(part->path) - MIN(added, excess), error))
			return -1;
	}
	return 0;
}

int pool_demote(int64_t pages, struct error *error)
{
	if (!must_choose_nodes(POOL_1G))
		return knob_set(POOL_1G "demote", pages, error);

	for_each_node_pool(part) {
		int64_t added = added_pages(part, POOL_1G);

		if (added && knob_set(pool_file(part->path, "demote"), added, error))
			return -1;
	}
	return 0;
}

/* Every write to nr_hugepages waits for the worker, even a write that changes nothing. */
int pool_await_worker(struct error *error)
{
	return knob_set(POOL_2M "nr_hugepages", pool_size(POOL_2M), error);
}

static int check_node(const struct node_pool *part, struct error *error)
{
	struct pool_counts now = read_counts(part->path);
	int64_t reserved = knob_number(pool_file(part->pool, "resv_hugepages"));
	/* Surplus pages that are in use or reserved leave with their owner. Any others would stay. */
	int64_t stranded = now.free - reserved - MAX(part->saved.size, part->saved.free);

	if (now.size != part->saved.size)
		return error_set(error, "%s had %" PRId64 " pages, and now has %" PRId64,
				 part->path, part->saved.size, now.size);
	if (stranded > 0)
		return error_set(error, "%s has %" PRId64 " more unused surplus pages", part->path,
				 stranded);
	return 0;
}

int pools_check(struct error *error)
{
	struct error difference;
	int failed = 0;

	for_each_node_pool(part)
		if (check_node(part, &difference))
			failed = error_join(error, failed, &difference);
	return failed;
}

/*
 * While one node has surplus pages in use, older kernels turn another node's free pages into surplus
 * ones in place of freeing them. So all surplus pages become ordinary pages for the time being.
 */
static void absorb_surplus(const struct node_pool *part, struct error *error)
{
	struct pool_counts now = read_counts(part->path);

	resize_node(part, now.size + now.surplus, error);
}

static void free_added_pages(const struct node_pool *part, struct error *error)
{
	struct pool_counts now = read_counts(part->path);
	int64_t kept = MAX(part->saved.size + part->saved.surplus, now.size - now.free);

	resize_node(part, MIN(kept, now.size), error);
}

static void set_saved_size(const struct node_pool *part, struct error *error)
{
	resize_node(part, part->saved.size, error);
}

/*
 * All pools shrink before any grows, since one may need the memory that another holds. A write that
 * fails shows in the check, as does a write that succeeds and gets too few pages.
 */
int pools_restore(struct error *error)
{
	struct error ignored;

	if (!pools_check(&ignored))
		return 0;
	for_each_node_pool(part)
		absorb_surplus(part, &ignored);
	for_each_node_pool(part)
		free_added_pages(part, &ignored);
	/* On each node the 1 GiB pool sorts first, and so gets its ranges before they are broken up. */
	for_each_node_pool(part)
		set_saved_size(part, &ignored);
	return pools_check(error);
}

int pool_expect(const char *pool, int64_t pages, struct error *error)
{
	int64_t size = pool_size(pool);

	if (size == pages)
		return 0;
	return error_set(error,
			 "the %s pool has %" PRId64 " pages, not %" PRId64
			 ": memory is short or too fragmented",
			 strcmp(pool, POOL_1G) ? "2 MiB" : "1 GiB", size, pages);
}

int pool_set(const char *pool, int64_t pages, struct error *error)
{
	return pool_resize(pool, pages, error) ?: pool_expect(pool, pages, error);
}

char *pool_map(uint64_t pages, uint64_t page_size, int flags, struct error *error)
{
	char *memory;

	flags |= MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB;
	flags |= __builtin_ctzll(page_size) << MAP_HUGE_SHIFT;
	memory = mmap(NULL, pages * page_size, PROT_READ | PROT_WRITE, flags, -1, 0);
	if (memory != MAP_FAILED)
		return memory;
	error_errno(error, "cannot map %" PRIu64 " huge pages", pages);
	return NULL;
}

int pool_force_surplus(uint32_t pages, struct spare_pages *spare, struct error *error)
{
	int64_t unreserved =
		knob_number(POOL_2M "free_hugepages") - knob_number(POOL_2M "resv_hugepages");

	*spare = (struct spare_pages){ .count = (uint64_t)MAX(unreserved, 0) };
	if (spare->count && !(spare->memory = pool_map(spare->count, PAGE_2M, 0, error)))
		return -1;
	return knob_set(POOL_2M "nr_overcommit_hugepages",
			knob_number(POOL_2M "surplus_hugepages") + pages, error);
}

void pool_release_spare(const struct spare_pages *spare)
{
	if (spare->memory)
		munmap(spare->memory, spare->count * PAGE_2M);
}

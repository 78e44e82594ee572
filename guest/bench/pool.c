// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/pool.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <linux/mman.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "guest/bench/report.h"
#include "shared/lib/size.h"

static int64_t pool_number(const char *pool, const char *file)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", pool, file);
	return knob_number(path);
}

int64_t pool_size(const char *pool)
{
	int64_t all = pool_number(pool, "nr_hugepages");

	if (all < 0 && !strcmp(pool, POOL_1G))
		return failure("there are no 1 GiB pages: the CPU lacks the flag pdpe1gb");
	return all < 0 ? -1 : all - pool_number(pool, "surplus_hugepages");
}

int pool_resize(const char *pool, int64_t pages)
{
	char path[PATH_MAX];

	snprintf(path, sizeof(path), "%snr_hugepages", pool);
	return knob_write_number(path, pages);
}

int pool_expect(const char *pool, int64_t pages)
{
	int64_t size = pool_size(pool);

	if (size == pages)
		return 0;
	return failure("the %s pool has %" PRId64 " pages, not %" PRId64
		       ": memory is short or too fragmented",
		       strcmp(pool, POOL_1G) ? "2 MiB" : "1 GiB", size, pages);
}

int pool_set(const char *pool, int64_t pages)
{
	return pool_resize(pool, pages) ?: pool_expect(pool, pages);
}

/* Every write to nr_hugepages waits for the worker first, even one that changes nothing. */
int pool_wait_for_worker(int64_t size_2m)
{
	return pool_resize(POOL_2M, size_2m);
}

char *pool_map(uint64_t pages, int extra_flags)
{
	char *memory =
		mmap(NULL, pages * 2 * MIB, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_HUGE_2MB | extra_flags, -1, 0);

	if (memory != MAP_FAILED)
		return memory;
	failure_errno("cannot map %" PRIu64 " huge pages", pages);
	return NULL;
}

char *pool_map_populated(uint64_t size, uint64_t page_size)
{
	int size_flag = page_size == GIB ? MAP_HUGE_1GB : MAP_HUGE_2MB;
	char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB | MAP_POPULATE | size_flag, -1, 0);

	if (memory != MAP_FAILED)
		return memory;
	failure_errno("cannot map %" PRIu64 " huge pages", size / page_size);
	return NULL;
}

void pool_save(struct pool_state *state)
{
	glob_t found = { 0 };

	glob("/sys/devices/system/node/node*/hugepages/hugepages-*/", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc && i < POOL_MAX_COUNTS; i++) {
		struct pool_count *count = &state->counts[state->count++];

		snprintf(count->directory, sizeof(count->directory), "%s", found.gl_pathv[i]);
		count->pages = pool_size(count->directory);
	}
	globfree(&found);
	state->overcommit = knob_number(POOL_2M "nr_overcommit_hugepages");
}

int pool_restore(const struct pool_state *state)
{
	int result = knob_write_number(POOL_2M "nr_overcommit_hugepages", state->overcommit);

	/* The 1 GiB pools sort first, but may need the memory that a 2 MiB pool still holds. */
	for (size_t i = state->count; i-- > 0;) {
		const struct pool_count *count = &state->counts[i];

		if (pool_size(count->directory) != count->pages)
			result |= pool_resize(count->directory, count->pages);
	}
	return result;
}

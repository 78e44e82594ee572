// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/system.h"

#include <glob.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/strings.h"

#define SPARE_SWITCH DRIVER_PARAMETERS "spare"

/* HVO comes last, because with enable_hvo the driver moves it along with batch. */
static const char *const switches[] = {
	DRIVER_PARAMETERS "batch",
	DRIVER_PARAMETERS "discard",
	DRIVER_PARAMETERS "hypercall",
	SPARE_SWITCH,
	HVO_SWITCH,
};

static struct {
	char *switches[ARRAY_SIZE(switches)]; /* NULL where this kernel lacks one */
	glob_t pools; /* of each size, on each NUMA node */
	int64_t *sizes;
	int64_t overcommit;
} saved;

int64_t knob_number(const char *path)
{
	char *text = read_first_line(path);
	int64_t number = text ? strtoll(text, NULL, 10) : -1;

	free(text);
	return number;
}

int knob_write(const char *path, const char *text, struct error *error)
{
	return write_text(path, text) ? error_errno(error, "cannot write %s to %s", text, path) : 0;
}

int knob_set(const char *path, int64_t value, struct error *error)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return knob_write(path, text, error);
}

static const char *pool_file(const char *pool, const char *name)
{
	static char path[PATH_MAX];

	snprintf(path, sizeof(path), "%s%s", pool, name);
	return path;
}

int64_t pool_size(const char *pool)
{
	int64_t all = knob_number(pool_file(pool, "nr_hugepages"));

	return all < 0 ? -1 : all - knob_number(pool_file(pool, "surplus_hugepages"));
}

int pool_resize(const char *pool, int64_t pages, struct error *error)
{
	return knob_set(pool_file(pool, "nr_hugepages"), pages, error);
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

void system_save(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		saved.switches[i] = read_first_line(switches[i]);

	glob("/sys/devices/system/node/node*/hugepages/hugepages-*/", 0, NULL, &saved.pools);
	/* A kernel that is built without NUMA has no nodes. */
	if (!saved.pools.gl_pathc)
		glob("/sys/kernel/mm/hugepages/hugepages-*/", 0, NULL, &saved.pools);
	saved.sizes = checked(calloc(saved.pools.gl_pathc + 1, sizeof(*saved.sizes)));
	for (size_t i = 0; i < saved.pools.gl_pathc; i++)
		saved.sizes[i] = pool_size(saved.pools.gl_pathv[i]);
	saved.overcommit = knob_number(POOL_2M "nr_overcommit_hugepages");
}

/* NULL if the driver is too old to have that switch, or is not loaded. */
static const char *saved_switch(const char *path)
{
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (!strcmp(switches[i], path))
			return saved.switches[i];
	return NULL;
}

int system_enter_mode(enum mode mode, struct error *error)
{
	const char *spare = saved_switch(SPARE_SWITCH);
	bool hypercall = mode == MODE_HYPERCALL || mode == MODE_PV;
	bool batch = mode == MODE_BATCH || mode == MODE_PV;

	if ((hypercall || batch || !access(DRIVER_STATE, F_OK)) &&
	    (knob_set(DRIVER_PARAMETERS "batch", batch, error) ||
	     knob_set(DRIVER_PARAMETERS "hypercall", hypercall, error)))
		return -1;
	if (spare && knob_write(SPARE_SWITCH, hypercall || batch ? spare : "none", error))
		return -1;
	return knob_set(HVO_SWITCH, mode != MODE_OFF, error);
}

int system_restore_pools(struct error *error)
{
	int failed = knob_set(POOL_2M "nr_overcommit_hugepages", saved.overcommit, error);

	/* The 1 GiB pools sort first, but may need the memory that a 2 MiB pool still holds. */
	for (size_t i = saved.pools.gl_pathc; i-- > 0;)
		if (pool_size(saved.pools.gl_pathv[i]) != saved.sizes[i])
			failed |= pool_resize(saved.pools.gl_pathv[i], saved.sizes[i], error);
	return failed;
}

int system_restore(struct error *error)
{
	int failed = 0;

	/* Switches first, so that pages that return to a pool are of the kind that it had. */
	for (size_t i = 0; i < ARRAY_SIZE(switches); i++)
		if (saved.switches[i])
			failed |= knob_write(switches[i], saved.switches[i], error);
	return failed | system_restore_pools(error);
}

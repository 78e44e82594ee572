/* SPDX-License-Identifier: GPL-2.0-only */
/* The huge-page pools; @pool is POOL_2M or POOL_1G. Failures give -1 or NULL, after failure(). */
#ifndef GUEST_BENCH_POOL_H
#define GUEST_BENCH_POOL_H

#include <stddef.h>
#include <stdint.h>

#include "guest/bench/knobs.h"

#define POOL_MAX_COUNTS 2048

/* Each pool's size on each NUMA node, and the limit on surplus pages. */
struct pool_state {
	size_t count;
	struct pool_count {
		char directory[96];
		int64_t pages;
	} counts[POOL_MAX_COUNTS];
	int64_t overcommit;
};

void pool_save(struct pool_state *state);
int pool_restore(const struct pool_state *state);

/* Without surplus pages, as a write to nr_hugepages counts. */
int64_t pool_size(const char *pool);
/* One write and nothing else, so that it can be timed. */
int pool_resize(const char *pool, int64_t pages);
/* Fails, with the likely cause, unless the pool has that size. */
int pool_expect(const char *pool, int64_t pages);
/* Returns when the kernel's worker has freed the surplus pages that it was handed. */
int pool_wait_for_worker(int64_t size_2m);

/* Private and anonymous, in 2 MiB pages. */
char *pool_map(uint64_t pages, int extra_flags);
/* The same in pages of @page_size, each of them faulted in. */
char *pool_map_populated(uint64_t size, uint64_t page_size);
/* pool_resize(), then pool_expect(). */
int pool_set(const char *pool, int64_t pages);

#endif

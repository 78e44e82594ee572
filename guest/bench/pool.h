/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The huge-page pools: resizing them for a workload, and giving each NUMA node back the pages that
 * it had. pools_save() must come before all other calls.
 *
 * @pool is POOL_2M or POOL_1G. A pool's size leaves out its surplus pages, as a write to
 * nr_hugepages does.
 */
#ifndef GUEST_BENCH_POOL_H
#define GUEST_BENCH_POOL_H

#include <stdint.h>

#include "shared/lib/error.h"

void pools_save(void);
/* Fails, naming each node's pool that differs from the saved one. It changes nothing. */
int pools_check(struct error *error);
/* Ends with pools_check(). A pending signal would cut it short, so the caller blocks signals. */
int pools_restore(struct error *error);

/* -1 if the machine has no pages of that size. */
int64_t pool_size(const char *pool);
/*
 * Makes one write and no check, so that it can be timed. But where the machine had pages of its own
 * and has several nodes, a shrink takes a write for each node, so as to free only the added pages.
 */
int pool_resize(const char *pool, int64_t pages, struct error *error);
/* Fails, with the likely cause, unless the pool has that size. */
int pool_expect(const char *pool, int64_t pages, struct error *error);
/* pool_resize(), and then pool_expect(). */
int pool_set(const char *pool, int64_t pages, struct error *error);
/* Splits the @pages pages that were added to the 1 GiB pool into 2 MiB pages. */
int pool_demote(int64_t pages, struct error *error);
/* Waits until the kernel's worker has freed the huge pages that were left to it. */
int pool_await_worker(struct error *error);

/* A private, anonymous mapping of huge pages, or NULL. @flags are added to those of mmap(). */
char *pool_map(uint64_t pages, uint64_t page_size, int flags, struct error *error);

/* A mapping that reserves the free pages of the 2 MiB pool. */
struct spare_pages {
	char *memory;
	uint64_t count;
};

/*
 * Allows @pages more surplus pages of 2 MiB, and reserves the pool's free pages, which a mapping
 * would otherwise get first. Call pool_release_spare() afterwards, even if this fails.
 */
int pool_force_surplus(uint32_t pages, struct spare_pages *spare, struct error *error);
void pool_release_spare(const struct spare_pages *spare);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The machine's pools and switches: changed for a workload, and put back afterwards. */
#ifndef GUEST_BENCH_SYSTEM_H
#define GUEST_BENCH_SYSTEM_H

#include "shared/protocol/catalogue.h"
#include "shared/protocol/knobs.h"
#include "shared/lib/error.h"

/* -1 if there is no such file. */
int64_t knob_number(const char *path);
int knob_write(const char *path, const char *text, struct error *error);
int knob_set(const char *path, int64_t value, struct error *error);

/* @pool is POOL_2M or POOL_1G. Sizes leave out surplus pages, as a write to nr_hugepages does. */
int64_t pool_size(const char *pool);
/* One write and nothing else, so that it can be timed. */
int pool_resize(const char *pool, int64_t pages, struct error *error);
/* Fails, with the likely cause, unless the pool has that size. */
int pool_expect(const char *pool, int64_t pages, struct error *error);
/* Both of those. */
int pool_set(const char *pool, int64_t pages, struct error *error);
/* Private and anonymous. NULL on failure. */
char *pool_map(uint64_t pages, uint64_t page_size, int flags, struct error *error);

/* Notes everything that a workload may change. */
void system_save(void);
int system_enter_mode(enum mode mode, struct error *error);
int system_restore_pools(struct error *error);
int system_restore(struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The driver's counters, which start at 0 when it loads. Each is a file in sysfs, under the name
 * that stat_name() gives. A counter can be raised in any context, and takes no lock.
 */
#ifndef PVFLUSH_STATS_H
#define PVFLUSH_STATS_H

#include <linux/types.h>

enum stat_id {
	STAT_HYPERCALLS,
	STAT_BATCHES,
	STAT_PAGES,
	STAT_WORKER_PAGES,
	STAT_ZERO_SHARED_BYTES,
	STAT_GIGANTIC_FREES,
	STAT_POPULATED_BYTES,
	STAT_DISCARDED_BYTES,
	STAT_ZERO_SKIPPED_BYTES,
	STAT_ZERO_AHEAD_BYTES,
	STAT_SPARED_KERNEL,
	STAT_SPARED_WALK,
	STAT_SPARED_TEXT,
	STAT_SPARED_MM,
	STAT_INTERRUPTED_KERNEL,
	STAT_INTERRUPTED_WALK,
	STAT_INTERRUPTED_TEXT,

	/* The rest are in fallbacks/. In a healthy run, only spare=text raises one of them. */
	STAT_FIRST_FALLBACK,
	STAT_HYPERCALL_FAULT = STAT_FIRST_FALLBACK,
	STAT_HYPERCALL_ERROR,
	STAT_SPLIT_NO_MEMORY,
	STAT_RESTORE_NO_MEMORY,
	STAT_GIGANTIC_PIECEMEAL,
	STAT_TEXT_IDLE_CODE,

	STAT_COUNT
};

enum batch_kind {
	BATCH_OPTIMIZE,
	BATCH_RESTORE
};

void stat_add(enum stat_id id, u64 amount);
u64 stat_read(enum stat_id id);
const char *stat_name(enum stat_id id);

/* Counts and traces a batch of huge pages of @order. Does nothing if @pages is 0. */
void stat_batch(enum batch_kind kind, unsigned int order, unsigned long pages);

#endif

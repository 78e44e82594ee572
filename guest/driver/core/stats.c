// SPDX-License-Identifier: GPL-2.0-only
#include <linux/percpu.h>

#include "core/stats.h"

#define CREATE_TRACE_POINTS
#include "core/trace.h"

static const char *const names[STAT_COUNT] = {
	[STAT_HYPERCALLS] = "hypercalls",
	[STAT_BATCHES] = "batches",
	[STAT_PAGES] = "pages",
	[STAT_WORKER_PAGES] = "worker_pages",
	[STAT_ZERO_SHARED_BYTES] = "zero_shared_bytes",
	[STAT_GIGANTIC_FREES] = "gigantic_frees",
	[STAT_POPULATED_BYTES] = "populated_bytes",
	[STAT_DISCARDED_BYTES] = "discarded_bytes",
	[STAT_ZERO_SKIPPED_BYTES] = "zero_skipped_bytes",
	[STAT_ZERO_AHEAD_BYTES] = "zero_ahead_bytes",
	[STAT_SPARED_KERNEL] = "spared_kernel",
	[STAT_SPARED_WALK] = "spared_walk",
	[STAT_SPARED_TEXT] = "spared_text",
	[STAT_SPARED_MM] = "spared_mm",
	[STAT_INTERRUPTED_KERNEL] = "interrupted_kernel",
	[STAT_INTERRUPTED_WALK] = "interrupted_walk",
	[STAT_INTERRUPTED_TEXT] = "interrupted_text",
	[STAT_HYPERCALL_FAULT] = "hypercall_fault",
	[STAT_HYPERCALL_ERROR] = "hypercall_error",
	[STAT_SPLIT_NO_MEMORY] = "split_no_memory",
	[STAT_RESTORE_NO_MEMORY] = "restore_no_memory",
	[STAT_GIGANTIC_PIECEMEAL] = "gigantic_piecemeal",
	[STAT_TEXT_IDLE_CODE] = "text_idle_code",
};

static DEFINE_PER_CPU(u64, counters[STAT_COUNT]);

void stat_add(enum stat_id id, u64 amount)
{
	this_cpu_add(counters[id], amount);
}

u64 stat_read(enum stat_id id)
{
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(per_cpu(counters[id], cpu));
	return sum;
}

const char *stat_name(enum stat_id id)
{
	return names[id];
}

void stat_batch(enum batch_kind kind, unsigned int order, unsigned long pages)
{
	if (!pages)
		return;

	stat_add(STAT_BATCHES, 1);
	stat_add(STAT_PAGES, pages);
	trace_pvflush_batch(kind == BATCH_RESTORE, order, pages);
}

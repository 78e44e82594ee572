// SPDX-License-Identifier: GPL-2.0-only
/* Carries a list of extents through as many hypercalls as it takes. */
#include <linux/sched/signal.h>

#include "backing/backing.h"
#include "core/stats.h"
#include "transport/hypercall.h"

/* What is left to do: from @offset within @next, up to @end. */
struct cursor {
	const struct pvflush_extent *next;
	const struct pvflush_extent *end;
	u64 offset;
};

int backing_require(u32 feature, const char *name, struct reason *why)
{
	int error = hypercall_require(feature, name, why);

	/* Without the hypercall, the host's work comes in short faults that let interrupts in. */
	if (!error && IS_ENABLED(CONFIG_PREEMPT_RT))
		return refuse(
			why, -EOPNOTSUPP,
			"the kernel is real-time, and this would hold up a CPU for milliseconds");
	return error;
}

static void advance(struct cursor *cursor, u64 bytes)
{
	cursor->offset += bytes;
	while (cursor->next < cursor->end && cursor->offset >= cursor->next->length)
		cursor->offset -= cursor->next++->length;
}

static void fill_batch(struct pvflush_batch *batch, enum pvflush_op_type type, struct cursor rest)
{
	for (; rest.next < rest.end; rest.next++, rest.offset = 0)
		if (!pvflush_batch_add_extent(batch, type, rest.next->address + rest.offset,
					      rest.next->length - rest.offset))
			return;
}

/* Progress is counted in bytes, because one operation of the batch may stand for several extents. */
static u64 bytes_done(const struct pvflush_batch *batch, enum pvflush_status status)
{
	u32 whole = batch->op_count;
	u64 bytes = 0;

	switch (status) {
	case PVFLUSH_STATUS_OK:
		break;
	case PVFLUSH_STATUS_AGAIN:
	case PVFLUSH_STATUS_HOST_ERROR:
	case PVFLUSH_STATUS_NO_MEMORY:
		whole = min(whole, batch->stop_op);
		bytes = batch->stop_offset;
		break;
	default:
		return 0;
	}

	for (u32 i = 0; i < whole; i++)
		bytes += batch->ops[i].length;
	return bytes;
}

static int submit_some(enum pvflush_op_type type, struct cursor *cursor)
{
	unsigned long irq_flags;
	struct pvflush_batch *batch = hypercall_begin(&irq_flags);
	enum pvflush_status status;
	u64 done;

	fill_batch(batch, type, *cursor);
	status = hypercall_submit(batch);
	done = bytes_done(batch, status);
	hypercall_end(irq_flags);

	advance(cursor, done);
	stat_add(type == PVFLUSH_OP_POPULATE ? STAT_POPULATED_BYTES : STAT_DISCARDED_BYTES, done);

	/* A VMM that answers AGAIN and gets nowhere must not hold us for ever. */
	if (status == PVFLUSH_STATUS_OK || (status == PVFLUSH_STATUS_AGAIN && done))
		return 0;
	return status == PVFLUSH_STATUS_NO_MEMORY ? -ENOMEM : -EIO;
}

int backing_submit(enum pvflush_op_type type, const struct pvflush_extent *extents, size_t count,
		   bool may_sleep)
{
	struct cursor cursor = { extents, extents + count };

	while (cursor.next < cursor.end) {
		int error = submit_some(type, &cursor);

		if (error)
			return error;
		if (!may_sleep)
			continue;
		/* A task that is being killed still frees its pages, so a discard goes on. */
		if (type == PVFLUSH_OP_POPULATE && fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return 0;
}

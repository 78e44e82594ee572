// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/backing.h"

#include <errno.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <time.h>

#include "shared/lib/size.h"
#include "vmm/base/memory.h"
#include "vmm/kvm/pre_fault.h"

/*
 * The calling vCPU takes no interrupt during a call, so a call may last only about as long as the
 * host's scheduler would keep that vCPU waiting anyway.
 */
#define SLICE_NS 10000000U

/*
 * The clock is read between steps. A step ends on a multiple of its size, so that it splits no
 * transparent huge page. Discards take longer steps, because each makes KVM flush every vCPU.
 */
#define POPULATE_STEP (2 * MIB)
#define DISCARD_STEP  (32 * MIB)

struct backing_call {
	const struct backing *backing;
	int vcpu_fd;
	uint64_t deadline;
	bool has_progressed;
	struct backing_totals *totals;
};

void backing_init(struct backing *backing, const struct memory *memory, int vm_fd, bool reclaim)
{
	*backing = (struct backing){
		.memory = memory,
		.reclaim = reclaim,
		.can_prefault = ioctl(vm_fd, KVM_CHECK_EXTENSION, KVM_CAP_PRE_FAULT_MEMORY) > 0,
		.slice_ns = SLICE_NS,
	};
}

uint32_t backing_features(const struct backing *backing)
{
	return PVFLUSH_FEATURE_POPULATE | (backing->reclaim ? PVFLUSH_FEATURE_DISCARD : 0);
}

static uint64_t now_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

/* A failure loses nothing: the memory is there, and the guest's first access will map it. */
static void prefault(int vcpu_fd, uint64_t address, uint64_t length)
{
	struct kvm_pre_fault_memory range = { .gpa = address, .size = length };

	/* A kick ends the ioctl early, with the range advanced. */
	while (range.size && (!ioctl(vcpu_fd, KVM_PRE_FAULT_MEMORY, &range) || errno == EINTR))
		continue;
}

static int populate(const struct backing_call *call, uint64_t address, uint64_t length)
{
	/* Fault the pages in for writing. KVM_PRE_FAULT_MEMORY alone would map the zero page. */
	if (madvise(memory_at(call->backing->memory, address, length), length, MADV_POPULATE_WRITE))
		return -1;
	if (call->backing->can_prefault)
		prefault(call->vcpu_fd, address, length);
	call->totals->populated += length;
	return 0;
}

static int discard(const struct backing_call *call, uint64_t address, uint64_t length)
{
	const struct memory *memory = call->backing->memory;
	/* Shared pages that are merely unmapped stay in their file. */
	int advice = memory->fd < 0 ? MADV_DONTNEED : MADV_REMOVE;

	if (madvise(memory_at(memory, address, length), length, advice))
		return -1;
	call->totals->discarded += length;
	return 0;
}

static enum pvflush_status serve_extent(struct backing_call *call, const struct pvflush_op *op,
					uint64_t *offset)
{
	bool is_populate = op->type == PVFLUSH_OP_POPULATE;
	uint64_t step = is_populate ? POPULATE_STEP : DISCARD_STEP;

	while (*offset < op->length) {
		uint64_t address = op->start + *offset;
		uint64_t length = MIN(step - address % step, op->length - *offset);

		if (call->has_progressed && now_ns() >= call->deadline)
			return PVFLUSH_STATUS_AGAIN;
		if ((is_populate ? populate : discard)(call, address, length))
			return errno == ENOMEM ? PVFLUSH_STATUS_NO_MEMORY :
						 PVFLUSH_STATUS_HOST_ERROR;
		call->has_progressed = true;
		*offset += length;
	}
	return PVFLUSH_STATUS_OK;
}

struct pvflush_reply backing_serve(const struct backing *backing, int vcpu_fd,
				   const struct pvflush_request *request,
				   struct backing_totals *totals)
{
	struct backing_call call = { .backing = backing, .vcpu_fd = vcpu_fd, .totals = totals };

	for (uint32_t i = 0; i < request->batch.op_count; i++) {
		const struct pvflush_op *op = &request->batch.ops[i];
		struct pvflush_reply reply = { .stop_op = i };

		if (op->type != PVFLUSH_OP_POPULATE && op->type != PVFLUSH_OP_DISCARD)
			continue;
		/* The clock is first read here, so that a batch of flushes alone never reads it. */
		if (!call.has_progressed)
			call.deadline = now_ns() + backing->slice_ns;

		reply.status = serve_extent(&call, op, &reply.stop_offset);
		if (reply.status != PVFLUSH_STATUS_OK)
			return reply;
	}
	return (struct pvflush_reply){ .status = PVFLUSH_STATUS_OK };
}

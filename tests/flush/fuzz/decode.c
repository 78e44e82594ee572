// SPDX-License-Identifier: GPL-2.0-only
/*
 * libFuzzer's target for the batch checker: what it lets through must be safe to act on. Each input
 * is checked as the VMM does it, and as the host module does.
 */
#include <assert.h>
#include <sanitizer/asan_interface.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "tests/flush/unit/fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool lies_within(const struct pvflush_op *op, uint64_t start, uint64_t size)
{
	return op->start >= start && (unsigned __int128)op->start + op->length <= start + size;
}

static uint32_t size_of_set(const struct pvflush_batch *batch)
{
	uint32_t named = 0;

	for (uint32_t word = 0; word < batch->set_words; word++)
		named += (uint32_t)__builtin_popcountll(batch->vcpus[word]);
	return named;
}

static void check_accepted(const struct pvflush_batch *batch, const struct pvflush_request *request,
			   const struct vcpu_set *targets, uint32_t features)
{
	assert(vcpu_set_size(targets) == size_of_set(batch));
	assert(vcpu_set_next(targets, FIXTURE_VCPUS) == VCPU_SET_CAPACITY);
	assert(!(request->has_flush || request->has_reset) || features & PVFLUSH_FEATURE_FLUSH);
	assert(request->batch.op_count <= PVFLUSH_MAX_OPS);

	for (uint32_t i = 0; i < request->batch.op_count; i++) {
		const struct pvflush_op *op = &request->batch.ops[i];

		assert(op->type >= PVFLUSH_OP_FLUSH_RANGE && op->type <= PVFLUSH_OP_DISCARD);
		if (op->type < PVFLUSH_OP_POPULATE)
			continue;
		assert(op->type != PVFLUSH_OP_DISCARD || features & PVFLUSH_FEATURE_DISCARD);
		assert(op->length && (op->start | op->length) % PVFLUSH_PAGE_SIZE == 0);
		assert(lies_within(op, 0, LOW_RAM_SIZE) ||
		       lies_within(op, HIGH_RAM_START, HIGH_RAM_SIZE));
	}
}

/* KVM lists a VM's vCPUs in the order of their creation, with any ids. */
static const uint32_t kvm_ids[] = { 3, 0, 64, 1, 63, 4096, 2, 16383, 4095 };

struct kvm_call {
	const struct pvflush_batch *batch;
	uint32_t readable; /* the number of bytes before the page vanishes */
	uint32_t read_until;
	uint32_t targets;
	bool has_read_failed;
};

static bool read_as_kvm(void *context, void *to, uint32_t offset, uint32_t size)
{
	struct kvm_call *call = context;

	assert(offset >= call->read_until && (uint64_t)offset + size <= PVFLUSH_PAGE_SIZE);
	call->read_until = offset + size;
	call->has_read_failed |= call->read_until > call->readable;
	if (call->has_read_failed)
		return false;
	ASAN_UNPOISON_MEMORY_REGION(to, size);
	memcpy(to, (const char *)call->batch + offset, size);
	return true;
}

static uint32_t find_as_kvm(void *context, const struct pvflush_batch *copy)
{
	struct kvm_call *call = context;

	for (size_t i = 0; i < sizeof(kvm_ids) / sizeof(kvm_ids[0]); i++) {
		if (!pvflush_set_has(copy, kvm_ids[i]))
			continue;
		assert(kvm_ids[i] >= call->batch->first_vcpu);
		assert(call->batch->vcpus[(kvm_ids[i] - call->batch->first_vcpu) / 64] >>
			       kvm_ids[i] % 64 &
		       1);
		call->targets++;
	}
	return call->targets;
}

static bool is_always_ram(void *context, uint64_t start, uint64_t length)
{
	(void)context, (void)start, (void)length;
	return true;
}

/*
 * The module reuses a request that another VM's call has filled. Its bytes are poisoned here, so
 * that ASan reports the use of any that this call has not copied.
 */
static void check_as_module(const struct pvflush_batch *batch)
{
	static const struct pvflush_checker_ops ops = { read_as_kvm, find_as_kvm, is_always_ram };
	static struct pvflush_request request;
	/* The checker ignores stop_op, so the input uses it to make a read fail. */
	struct kvm_call call = { .batch = batch, .readable = ~batch->stop_op };
	enum pvflush_status status;

	ASAN_POISON_MEMORY_REGION(&request.batch, sizeof(request.batch));
	status = pvflush_batch_check(&ops, &call, PVFLUSH_FEATURE_FLUSH, &request).status;
	assert(status >= PVFLUSH_STATUS_OK && status <= PVFLUSH_STATUS_HOST_ERROR);
	assert((status == PVFLUSH_STATUS_HOST_ERROR) == call.has_read_failed);
	if (status != PVFLUSH_STATUS_OK)
		return;
	assert(call.targets == size_of_set(batch));
	for (uint32_t i = 0; i < batch->op_count; i++) {
		assert(batch->ops[i].type <= PVFLUSH_OP_RESET);
		assert(batch->ops[i].type == PVFLUSH_OP_RESET || request.has_flush);
	}
}

/*
 * An input is a header, the words of the set that are in use, and then operations.
 * Without the unused words between them, short inputs reach the operations.
 */
static void unpack(const uint8_t *data, size_t size, struct pvflush_batch *batch)
{
	size_t head = offsetof(struct pvflush_batch, vcpus);

	memcpy(batch, data, MIN(size, offsetof(struct pvflush_batch, ops)));
	head += MIN(batch->set_words, PVFLUSH_SET_WORDS) * sizeof(batch->vcpus[0]);
	if (size > head)
		memcpy(batch->ops, data + head, MIN(size - head, sizeof(batch->ops)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct pvflush_batch batch = { 0 };
	struct decode_limits limits;
	struct pvflush_request request;
	struct vcpu_set targets;
	struct pvflush_reply reply;

	unpack(data, size, &batch);
	check_as_module(&batch);
	/* The checker ignores the status field, so the input uses it to choose the features. */
	limits = fixture_limits(~batch.status);
	reply = decode_batch(&batch, &limits, &request, &targets);

	assert(reply.status >= PVFLUSH_STATUS_OK && reply.status <= PVFLUSH_STATUS_UNSUPPORTED);
	assert(!reply.stop_op || reply.stop_op < batch.op_count);
	if (reply.status == PVFLUSH_STATUS_OK)
		check_accepted(&batch, &request, &targets, limits.features);
	return 0;
}

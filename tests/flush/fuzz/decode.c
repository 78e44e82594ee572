// SPDX-License-Identifier: GPL-2.0-only
/* libFuzzer's target for the batch checker: what it lets through must be safe to act on. */
#include <assert.h>
#include <stddef.h>
#include <string.h>
#include <sys/param.h>

#include "tests/flush/unit/fixture.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static bool lies_within(const struct pvflush_op *op, uint64_t start, uint64_t size)
{
	return op->start >= start && (unsigned __int128)op->start + op->length <= start + size;
}

static void check_accepted(const struct pvflush_batch *batch, const struct pvflush_request *request,
			   const struct vcpu_set *targets, uint32_t features)
{
	uint32_t named = 0;

	for (uint32_t word = 0; word < batch->set_words; word++)
		named += (uint32_t)__builtin_popcountll(batch->vcpus[word]);
	assert(vcpu_set_size(targets) == named);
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
	/* The checker ignores the status field, so the input uses it to choose the features. */
	limits = fixture_limits(~batch.status);
	reply = decode_batch(&batch, &limits, &request, &targets);

	assert(reply.status >= PVFLUSH_STATUS_OK && reply.status <= PVFLUSH_STATUS_UNSUPPORTED);
	assert(!reply.stop_op || reply.stop_op < batch.op_count);
	if (reply.status == PVFLUSH_STATUS_OK)
		check_accepted(&batch, &request, &targets, limits.features);
	return 0;
}

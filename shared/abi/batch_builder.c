// SPDX-License-Identifier: GPL-2.0-only
#include "batch_builder.h"

#define PAGE_OFFSET_MASK ((uint64_t)PVFLUSH_PAGE_SIZE - 1)

void pvflush_batch_init(struct pvflush_batch *batch)
{
	/* The set and the operations are cleared as they come into use. */
	batch->status = PVFLUSH_STATUS_PENDING;
	batch->stop_op = 0;
	batch->stop_offset = 0;
	batch->version = PVFLUSH_ABI_VERSION;
	batch->op_count = 0;
	batch->first_vcpu = 0;
	batch->set_words = 0;
	for (uint32_t i = 0; i < sizeof(batch->reserved) / sizeof(batch->reserved[0]); i++)
		batch->reserved[i] = 0;
}

bool pvflush_batch_add_vcpu(struct pvflush_batch *batch, uint32_t apic_id)
{
	uint32_t bit = apic_id % PVFLUSH_SET_VCPUS;

	if (!batch->set_words)
		batch->first_vcpu = apic_id - bit;
	else if (batch->first_vcpu != apic_id - bit)
		return false;

	while (batch->set_words <= bit / 64)
		batch->vcpus[batch->set_words++] = 0;
	batch->vcpus[bit / 64] |= 1ULL << (bit % 64);
	return true;
}

static bool append(struct pvflush_batch *batch, enum pvflush_op_type type, uint64_t start,
		   uint64_t length)
{
	if (batch->op_count == PVFLUSH_MAX_OPS)
		return false;

	batch->ops[batch->op_count++] =
		(struct pvflush_op){ .type = type, .start = start, .length = length };
	return true;
}

/* Lengthens the last operation if the new range starts where that one ends. */
static bool extend_last(struct pvflush_batch *batch, enum pvflush_op_type type, uint64_t start,
			uint64_t length)
{
	struct pvflush_op *last;

	if (!batch->op_count)
		return false;

	last = &batch->ops[batch->op_count - 1];
	if (last->type != type || start < last->start || start - last->start != last->length ||
	    last->length + length < length)
		return false;

	last->length += length;
	return true;
}

bool pvflush_batch_add_flush_all(struct pvflush_batch *batch)
{
	uint32_t kept = 0;

	for (uint32_t i = 0; i < batch->op_count; i++) {
		uint32_t type = batch->ops[i].type;

		if (type != PVFLUSH_OP_FLUSH_RANGE && type != PVFLUSH_OP_FLUSH_ALL)
			batch->ops[kept++] = batch->ops[i];
	}
	batch->op_count = kept;
	return append(batch, PVFLUSH_OP_FLUSH_ALL, 0, 0);
}

bool pvflush_batch_add_flush_range(struct pvflush_batch *batch, uint64_t start, uint64_t end)
{
	uint64_t length;

	if (end <= start)
		return true;

	start &= ~PAGE_OFFSET_MASK;
	length = ((end - 1) | PAGE_OFFSET_MASK) - start + 1;

	/* The length of the whole address space wraps to zero. */
	if (length && (extend_last(batch, PVFLUSH_OP_FLUSH_RANGE, start, length) ||
		       append(batch, PVFLUSH_OP_FLUSH_RANGE, start, length)))
		return true;
	return pvflush_batch_add_flush_all(batch);
}

bool pvflush_batch_add_reset(struct pvflush_batch *batch)
{
	return append(batch, PVFLUSH_OP_RESET, 0, 0);
}

bool pvflush_batch_add_extent(struct pvflush_batch *batch, enum pvflush_op_type type,
			      uint64_t start, uint64_t length)
{
	return extend_last(batch, type, start, length) || append(batch, type, start, length);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/decode.h"

#include <stdatomic.h>
#include <stddef.h>
#include <string.h>

#include "vmm/base/memory.h"

static void copy_from_guest(void *to, const void *from, size_t size)
{
	memcpy(to, from, size);
	/* Otherwise the compiler could serve a later read of the copy from the original. */
	atomic_signal_fence(memory_order_seq_cst);
}

static enum pvflush_status check_header(const struct pvflush_batch *header)
{
	if (!header->version || header->version > PVFLUSH_ABI_VERSION)
		return PVFLUSH_STATUS_BAD_VERSION;
	for (size_t i = 0; i < sizeof(header->reserved) / sizeof(header->reserved[0]); i++)
		if (header->reserved[i])
			return PVFLUSH_STATUS_BAD_RESERVED;
	if (header->op_count > PVFLUSH_MAX_OPS)
		return PVFLUSH_STATUS_BAD_OP_COUNT;
	if (header->set_words > PVFLUSH_SET_WORDS || header->first_vcpu % 64)
		return PVFLUSH_STATUS_BAD_VCPU_SET;
	return PVFLUSH_STATUS_OK;
}

/* False if the set names an APIC id that no vCPU has. */
static bool decode_set(const struct pvflush_batch *copy, const struct decode_limits *limits,
		       struct vcpu_set *targets)
{
	*targets = (struct vcpu_set){ 0 };
	for (uint32_t word = 0; word < copy->set_words; word++) {
		for (uint64_t bits = copy->vcpus[word]; bits; bits &= bits - 1) {
			uint64_t id = copy->first_vcpu + word * 64ULL + __builtin_ctzll(bits);

			if (id >= limits->apic_id_limit ||
			    limits->index_of_apic_id[id] == DECODE_NO_VCPU)
				return false;
			vcpu_set_add(targets, limits->index_of_apic_id[id]);
		}
	}
	return true;
}

/* A range may end at the very top of the address space, but not beyond. */
static enum pvflush_status check_range(const struct pvflush_op *op)
{
	if (!op->length || op->length - 1 > UINT64_MAX - op->start)
		return PVFLUSH_STATUS_BAD_RANGE;
	return PVFLUSH_STATUS_OK;
}

static enum pvflush_status check_extent(const struct pvflush_op *op, const struct memory *memory)
{
	if (check_range(op) != PVFLUSH_STATUS_OK)
		return PVFLUSH_STATUS_BAD_RANGE;
	if ((op->start | op->length) % PVFLUSH_PAGE_SIZE)
		return PVFLUSH_STATUS_UNALIGNED_EXTENT;
	if (!memory_at(memory, op->start, op->length))
		return PVFLUSH_STATUS_EXTENT_NOT_RAM;
	return PVFLUSH_STATUS_OK;
}

static enum pvflush_status check_operands(const struct pvflush_op *op, const struct memory *memory)
{
	switch (op->type) {
	case PVFLUSH_OP_FLUSH_RANGE:
		return check_range(op);
	case PVFLUSH_OP_FLUSH_ALL:
	case PVFLUSH_OP_RESET:
		return op->start || op->length ? PVFLUSH_STATUS_BAD_RESERVED : PVFLUSH_STATUS_OK;
	case PVFLUSH_OP_POPULATE:
	case PVFLUSH_OP_DISCARD:
		return check_extent(op, memory);
	default:
		return PVFLUSH_STATUS_BAD_OP_TYPE;
	}
}

static uint32_t feature_of(enum pvflush_op_type type)
{
	switch (type) {
	case PVFLUSH_OP_POPULATE:
		return PVFLUSH_FEATURE_POPULATE;
	case PVFLUSH_OP_DISCARD:
		return PVFLUSH_FEATURE_DISCARD;
	default:
		return PVFLUSH_FEATURE_FLUSH;
	}
}

static enum pvflush_status check_op(const struct pvflush_op *op, const struct decode_limits *limits)
{
	enum pvflush_status status;

	if (op->reserved)
		return PVFLUSH_STATUS_BAD_RESERVED;
	status = check_operands(op, limits->memory);
	if (status == PVFLUSH_STATUS_OK && !(limits->features & feature_of(op->type)))
		return PVFLUSH_STATUS_UNSUPPORTED;
	return status;
}

struct reply decode_batch(const struct pvflush_batch *batch, const struct decode_limits *limits,
			  struct request *request)
{
	struct pvflush_batch copy;
	enum pvflush_status status;

	copy_from_guest(&copy, batch, offsetof(struct pvflush_batch, vcpus));
	status = check_header(&copy);
	if (status != PVFLUSH_STATUS_OK)
		return (struct reply){ .status = status };

	copy_from_guest(copy.vcpus, batch->vcpus, copy.set_words * sizeof(copy.vcpus[0]));
	if (!decode_set(&copy, limits, &request->targets))
		return (struct reply){ .status = PVFLUSH_STATUS_BAD_VCPU_SET };

	request->flush = false;
	request->reset = false;
	request->op_count = copy.op_count;
	copy_from_guest(request->ops, batch->ops, copy.op_count * sizeof(request->ops[0]));
	for (uint32_t i = 0; i < request->op_count; i++) {
		const struct pvflush_op *op = &request->ops[i];

		status = check_op(op, limits);
		if (status != PVFLUSH_STATUS_OK)
			return (struct reply){ .status = status, .stop_op = i };
		if (op->type == PVFLUSH_OP_FLUSH_RANGE || op->type == PVFLUSH_OP_FLUSH_ALL)
			request->flush = true;
		if (op->type == PVFLUSH_OP_RESET)
			request->reset = true;
	}
	return (struct reply){ .status = PVFLUSH_STATUS_OK };
}

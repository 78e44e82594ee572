// SPDX-License-Identifier: GPL-2.0-only
#include "batch_checker.h"

#ifdef __KERNEL__
#include <linux/stddef.h>
#else
#include <stddef.h>
#endif

struct checker {
	const struct pvflush_checker_ops *ops;
	void *context;
	uint32_t features;
	struct pvflush_batch *copy;
};

static bool copy_from_guest(const struct checker *checker, uint32_t offset, uint32_t size)
{
	bool is_copied =
		checker->ops->read(checker->context, (char *)checker->copy + offset, offset, size);

	/* Without this barrier, the compiler could serve a read of the copy from the original. */
	__asm__ volatile("" : : : "memory");
	return is_copied;
}

static enum pvflush_status check_header(const struct checker *checker)
{
	const struct pvflush_batch *copy = checker->copy;

	if (!copy_from_guest(checker, 0, offsetof(struct pvflush_batch, vcpus)))
		return PVFLUSH_STATUS_HOST_ERROR;
	if (!copy->version || copy->version > PVFLUSH_ABI_VERSION)
		return PVFLUSH_STATUS_BAD_VERSION;
	for (uint32_t i = 0; i < sizeof(copy->reserved) / sizeof(copy->reserved[0]); i++)
		if (copy->reserved[i])
			return PVFLUSH_STATUS_BAD_RESERVED;
	if (copy->op_count > PVFLUSH_MAX_OPS)
		return PVFLUSH_STATUS_BAD_OP_COUNT;
	if (copy->set_words > PVFLUSH_SET_WORDS || copy->first_vcpu % 64)
		return PVFLUSH_STATUS_BAD_VCPU_SET;
	return PVFLUSH_STATUS_OK;
}

static enum pvflush_status check_set(const struct checker *checker)
{
	const struct pvflush_batch *copy = checker->copy;
	uint32_t named = 0;

	if (!copy_from_guest(checker, offsetof(struct pvflush_batch, vcpus),
			     copy->set_words * sizeof(copy->vcpus[0])))
		return PVFLUSH_STATUS_HOST_ERROR;
	for (uint32_t word = 0; word < copy->set_words; word++)
		for (uint64_t bits = copy->vcpus[word]; bits; bits &= bits - 1)
			named++;
	/* No two vCPUs have the same id, so equal numbers mean that each named vCPU exists. */
	if (checker->ops->find_targets(checker->context, copy) != named)
		return PVFLUSH_STATUS_BAD_VCPU_SET;
	return PVFLUSH_STATUS_OK;
}

/* A range may end at the very top of the address space, but not beyond. */
static bool is_valid_range(const struct pvflush_op *op)
{
	return op->length && op->start + (op->length - 1) >= op->start;
}

static enum pvflush_status check_extent(const struct checker *checker, const struct pvflush_op *op)
{
	if (!is_valid_range(op))
		return PVFLUSH_STATUS_BAD_RANGE;
	if ((op->start | op->length) % PVFLUSH_PAGE_SIZE)
		return PVFLUSH_STATUS_UNALIGNED_EXTENT;
	if (!checker->ops->is_ram(checker->context, op->start, op->length))
		return PVFLUSH_STATUS_EXTENT_NOT_RAM;
	return PVFLUSH_STATUS_OK;
}

static enum pvflush_status check_operands(const struct checker *checker,
					  const struct pvflush_op *op)
{
	if (op->reserved)
		return PVFLUSH_STATUS_BAD_RESERVED;
	switch (op->type) {
	case PVFLUSH_OP_FLUSH_RANGE:
		return is_valid_range(op) ? PVFLUSH_STATUS_OK : PVFLUSH_STATUS_BAD_RANGE;
	case PVFLUSH_OP_FLUSH_ALL:
	case PVFLUSH_OP_RESET:
		return op->start || op->length ? PVFLUSH_STATUS_BAD_RESERVED : PVFLUSH_STATUS_OK;
	case PVFLUSH_OP_POPULATE:
	case PVFLUSH_OP_DISCARD:
		return check_extent(checker, op);
	default:
		return PVFLUSH_STATUS_BAD_OP_TYPE;
	}
}

static uint32_t feature_needed_for(enum pvflush_op_type type)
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

static struct pvflush_reply check_operations(const struct checker *checker,
					     struct pvflush_request *request)
{
	const struct pvflush_batch *copy = checker->copy;

	if (!copy_from_guest(checker, offsetof(struct pvflush_batch, ops),
			     copy->op_count * sizeof(copy->ops[0])))
		return (struct pvflush_reply){ .status = PVFLUSH_STATUS_HOST_ERROR };
	request->has_flush = false;
	request->has_reset = false;
	for (uint32_t i = 0; i < copy->op_count; i++) {
		const struct pvflush_op *op = &copy->ops[i];
		enum pvflush_status status = check_operands(checker, op);

		if (status == PVFLUSH_STATUS_OK &&
		    !(checker->features & feature_needed_for(op->type)))
			status = PVFLUSH_STATUS_UNSUPPORTED;
		if (status != PVFLUSH_STATUS_OK)
			return (struct pvflush_reply){ .status = status, .stop_op = i };
		if (op->type == PVFLUSH_OP_FLUSH_RANGE || op->type == PVFLUSH_OP_FLUSH_ALL)
			request->has_flush = true;
		if (op->type == PVFLUSH_OP_RESET)
			request->has_reset = true;
	}
	return (struct pvflush_reply){ .status = PVFLUSH_STATUS_OK };
}

struct pvflush_reply pvflush_batch_check(const struct pvflush_checker_ops *ops, void *context,
					 uint32_t features, struct pvflush_request *request)
{
	const struct checker checker = {
		.ops = ops, .context = context, .features = features, .copy = &request->batch
	};
	enum pvflush_status status = check_header(&checker);

	if (status == PVFLUSH_STATUS_OK)
		status = check_set(&checker);
	if (status != PVFLUSH_STATUS_OK)
		return (struct pvflush_reply){ .status = status };
	return check_operations(&checker, request);
}

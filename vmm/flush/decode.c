// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/decode.h"

#include <string.h>

#include "vmm/base/memory.h"

struct decoder {
	const struct pvflush_batch *batch;
	const struct decode_limits *limits;
	struct vcpu_set *targets;
};

static bool read_batch(void *context, void *to, uint32_t offset, uint32_t size)
{
	const struct decoder *decoder = context;

	memcpy(to, (const char *)decoder->batch + offset, size);
	return true;
}

static bool add_target(void *context, uint32_t apic_id)
{
	const struct decoder *decoder = context;
	const struct decode_limits *limits = decoder->limits;

	if (apic_id >= limits->apic_id_limit || limits->index_of_apic_id[apic_id] == DECODE_NO_VCPU)
		return false;
	vcpu_set_add(decoder->targets, limits->index_of_apic_id[apic_id]);
	return true;
}

static bool is_ram(void *context, uint64_t start, uint64_t length)
{
	const struct decoder *decoder = context;

	return memory_at(decoder->limits->memory, start, length);
}

struct pvflush_reply decode_batch(const struct pvflush_batch *batch,
				  const struct decode_limits *limits,
				  struct pvflush_request *request, struct vcpu_set *targets)
{
	static const struct pvflush_checker_ops ops = {
		.read = read_batch,
		.add_target = add_target,
		.is_ram = is_ram,
	};
	struct decoder decoder = { .batch = batch, .limits = limits, .targets = targets };

	*targets = (struct vcpu_set){ 0 };
	return pvflush_batch_check(&ops, &decoder, limits->features, request);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/decode.h"

#include <string.h>
#include <sys/param.h>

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

static uint32_t find_targets(void *context, const struct pvflush_batch *copy)
{
	const struct decoder *decoder = context;
	const struct decode_limits *limits = decoder->limits;
	uint64_t end = MIN(limits->apic_id_limit, copy->first_vcpu + copy->set_words * 64ULL);

	for (uint32_t id = copy->first_vcpu; id < end; id++)
		if (limits->index_of_apic_id[id] != DECODE_NO_VCPU && pvflush_set_has(copy, id))
			vcpu_set_add(decoder->targets, limits->index_of_apic_id[id]);
	return vcpu_set_size(decoder->targets);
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
		.find_targets = find_targets,
		.is_ram = is_ram,
	};
	struct decoder decoder = { .batch = batch, .limits = limits, .targets = targets };

	*targets = (struct vcpu_set){ 0 };
	return pvflush_batch_check(&ops, &decoder, limits->features, request);
}

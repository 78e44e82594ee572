// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/flush.h"

#include <inttypes.h>

#include "shared/lib/vm_config.h"
#include "vmm/flush/choose.h"
#include "vmm/flush/hypercall.h"

static const char *const counter_names[FLUSH_COUNTERS] = {
	[COUNT_HYPERCALLS] = "hypercalls",     [COUNT_FLUSHES] = "flushes",
	[COUNT_REFUSED] = "refused",	       [COUNT_FAILED] = "failed",
	[COUNT_TARGETS] = "targets",	       [COUNT_KICKED] = "targets_kicked",
	[COUNT_SKIPPED] = "targets_skipped",   [COUNT_SHARED] = "shared",
	[COUNT_POPULATED] = "populated_bytes", [COUNT_DISCARDED] = "discarded_bytes",
};

struct flush_extension *flush_attach(struct vm *vm, const struct vm_config *options,
				     struct error *error)
{
	const struct flush_engine *engine;

	if (choose_engine(vm, options, &engine, error))
		return NULL;
	return hypercall_attach(vm, engine, options->reclaim, error);
}

static uint64_t sum_over_vcpus(const struct flush_extension *flush, enum flush_counter counter)
{
	uint64_t sum = 0;

	for (uint32_t i = 0; i < flush->vm->vcpu_count; i++)
		sum += atomic_load_explicit(&flush->counters[i].values[counter],
					    memory_order_relaxed);
	return sum;
}

void flush_print_stats(const struct flush_extension *flush, FILE *out)
{
	fprintf(out, "{\"engine\":\"%s\"", flush->engine ? flush->engine->name : "none");
	for (enum flush_counter i = 0; i < FLUSH_COUNTERS; i++)
		fprintf(out, ",\"%s\":%" PRIu64, counter_names[i], sum_over_vcpus(flush, i));
	fputs("}", out);
}

int flush_probe(FILE *out, struct error *error)
{
	int kvm_fd = vm_open_kvm(error);

	return kvm_fd < 0 ? -1 : choose_print_verdicts(kvm_fd, out, error);
}

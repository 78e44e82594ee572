// SPDX-License-Identifier: GPL-2.0-only
/* The life cycle of a VM's flush state. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "vmm/backing.h"
#include "shared/lib/error.h"
#include "vmm/flush/choose.h"
#include "vmm/flush/engine.h"
#include "vmm/flush/hypercall.h"

static uint32_t features_of(const struct flush_engine *engine, uint32_t vcpu_count)
{
	if (!engine)
		return 0;
	if (engine->cheap_from_vcpus && vcpu_count >= engine->cheap_from_vcpus)
		return PVFLUSH_FEATURE_FLUSH | PVFLUSH_FEATURE_CHEAP_FLUSH;
	return PVFLUSH_FEATURE_FLUSH;
}

struct flush *flush_create_with_engine(const struct flush_config *config,
				       const struct flush_host *host,
				       const struct flush_engine *engine, struct error *error)
{
	size_t vcpus_size = config->vcpu_count * sizeof(struct flush_vcpu);
	struct flush_vcpu *vcpus;
	struct flush *flush;

	if (hypercall_intercept(config->vm_fd, error))
		return NULL;

	flush = malloc(sizeof(*flush));
	vcpus = aligned_alloc(CACHE_LINE, vcpus_size);
	if (!flush || !vcpus) {
		error_errno(error, "cannot allocate the flush state");
		free(flush);
		free(vcpus);
		return NULL;
	}
	*flush = (struct flush){
		.config = *config,
		.host = *host,
		.engine = engine,
		.limits.features =
			features_of(engine, config->vcpu_count) | backing_features(config->backing),
		.limits.memory = config->memory,
		.vcpus = memset(vcpus, 0, vcpus_size),
	};
	return flush;
}

struct flush *flush_create(const struct flush_config *config, struct error *error)
{
	struct flush_host host = host_inspect(config->kvm_fd);
	const struct flush_engine *engine;

	if (config->vcpu_count > VCPU_SET_CAPACITY) {
		error_set(error, "the hypercall serves at most %u vCPUs", VCPU_SET_CAPACITY);
		return NULL;
	}
	if (choose_engine(config, &host, &engine, error))
		return NULL;
	return flush_create_with_engine(config, &host, engine, error);
}

struct flush_vcpu *flush_add_vcpu(struct flush *flush, int vcpu_fd, uint32_t apic_id,
				  flush_kick_fn *kick, void *kick_context)
{
	struct flush_vcpu *vcpu = &flush->vcpus[flush->vcpus_added];

	assert(flush->vcpus_added < flush->config.vcpu_count);
	vcpu->flush = flush;
	vcpu->fd = vcpu_fd;
	vcpu->index = flush->vcpus_added++;
	vcpu->apic_id = apic_id;
	vcpu->kick = kick;
	vcpu->kick_context = kick_context;
	return vcpu;
}

static int index_apic_ids(struct flush *flush, struct error *error)
{
	uint32_t limit = 1;

	for (uint32_t i = 0; i < flush->config.vcpu_count; i++)
		if (flush->vcpus[i].apic_id >= limit)
			limit = flush->vcpus[i].apic_id + 1;

	flush->index_of_apic_id = calloc(limit, sizeof(uint32_t));
	if (!flush->index_of_apic_id)
		return error_errno(error, "cannot allocate the table of APIC ids");
	for (uint32_t id = 0; id < limit; id++)
		flush->index_of_apic_id[id] = DECODE_NO_VCPU;
	for (uint32_t i = 0; i < flush->config.vcpu_count; i++)
		flush->index_of_apic_id[flush->vcpus[i].apic_id] = i;

	flush->limits.index_of_apic_id = flush->index_of_apic_id;
	flush->limits.apic_id_limit = limit;
	return 0;
}

int flush_start(struct flush *flush, struct error *error)
{
	assert(flush->vcpus_added == flush->config.vcpu_count);
	if (index_apic_ids(flush, error))
		return -1;
	return flush->engine && flush->engine->start ? flush->engine->start(flush, error) : 0;
}

int flush_before_run(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error)
{
	const struct flush_engine *engine = vcpu->flush->engine;

	return engine && engine->before_run ? engine->before_run(vcpu, run, error) : 0;
}

void flush_after_run(struct flush_vcpu *vcpu, bool has_exit)
{
	const struct flush_engine *engine = vcpu->flush->engine;

	vcpu->has_exit = has_exit;
	if (engine && engine->after_run)
		engine->after_run(vcpu);
}

const char *flush_engine_name(const struct flush *flush)
{
	return flush->engine ? flush->engine->name : "none";
}

void flush_read_stats(const struct flush *flush, struct flush_stat stats[FLUSH_STATS])
{
	static const char *const names[] = {
		[COUNT_HYPERCALLS] = "hypercalls",     [COUNT_FLUSHES] = "flushes",
		[COUNT_REFUSED] = "refused",	       [COUNT_FAILED] = "failed",
		[COUNT_TARGETS] = "targets",	       [COUNT_KICKED] = "targets_kicked",
		[COUNT_SKIPPED] = "targets_skipped",   [COUNT_SHARED] = "shared",
		[COUNT_POPULATED] = "populated_bytes", [COUNT_DISCARDED] = "discarded_bytes",
	};

	static_assert(COUNT_KINDS == FLUSH_STATS, "every counter is reported");
	for (int kind = 0; kind < COUNT_KINDS; kind++) {
		stats[kind] = (struct flush_stat){ .name = names[kind] };
		for (uint32_t i = 0; i < flush->config.vcpu_count; i++)
			stats[kind].value += atomic_load_explicit(&flush->vcpus[i].counters[kind],
								  memory_order_relaxed);
	}
}

void flush_destroy(struct flush *flush)
{
	if (!flush)
		return;
	if (flush->engine && flush->engine->stop)
		flush->engine->stop(flush);
	free(flush->index_of_apic_id);
	free(flush->vcpus);
	free(flush);
}

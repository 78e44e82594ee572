/* SPDX-License-Identifier: GPL-2.0-only */
/* What an engine provides, and the state that it shares with the hypercall. */
#ifndef PVFLUSH_VMM_FLUSH_ENGINE_H
#define PVFLUSH_VMM_FLUSH_ENGINE_H

#include <stdalign.h>

#include "vmm/flush/decode.h"
#include "vmm/flush/flush.h"
#include "vmm/flush/gate.h"
#include "vmm/flush/host.h"

#define CACHE_LINE 64

enum flush_counter {
	COUNT_HYPERCALLS,
	COUNT_FLUSHES,
	COUNT_REFUSED,
	COUNT_FAILED,
	COUNT_TARGETS,
	COUNT_KICKED,
	COUNT_SKIPPED,
	COUNT_SHARED,
	COUNT_POPULATED,
	COUNT_DISCARDED,
	COUNT_KINDS,
};

struct flush_vcpu {
	/* What callers look at on every flush has a cache line of its own. */
	alignas(CACHE_LINE) struct gate gate;
	/* lazy: while armed, the steal-time version in guest memory and its value at arming. */
	const _Atomic uint32_t *_Atomic armed_word;
	_Atomic uint32_t armed_version;
	flush_kick_fn *kick;
	void *kick_context;

	alignas(CACHE_LINE) struct flush *flush;
	int fd;
	uint32_t index;
	uint32_t apic_id;
	/* Written by the vCPU's own thread alone. */
	bool has_exit; /* the next KVM_RUN has an instruction to complete */
	_Atomic uint64_t counters[COUNT_KINDS];
};

struct flush {
	struct flush_config config;
	struct flush_host host;
	const struct flush_engine *engine; /* NULL: the guest is offered no flush */
	void *engine_state;
	struct decode_limits limits;
	uint32_t *index_of_apic_id;
	uint32_t vcpus_added;
	struct flush_vcpu *vcpus;
};

struct flush_engine {
	const char *name;

	/* From this many vCPUs up, a lone flush beats IPIs. Zero: never. See docs/engines.md. */
	uint32_t cheap_from_vcpus;

	/*
	 * On return, no target runs guest code before its whole TLB has been flushed.
	 * Runs on the caller's thread, outside KVM_RUN, and on many threads at once.
	 */
	int (*flush)(struct flush_vcpu *caller, const struct vcpu_set *targets);

	/* The rest may be NULL. */

	/* Why the engine is unsafe or impossible here, or NULL. */
	const char *(*objection)(const struct flush_host *host, uint32_t vcpu_count);
	int (*start)(struct flush *flush, struct error *error);
	/* Also follows a start that failed, or that never came. */
	void (*stop)(struct flush *flush);
	int (*before_run)(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error);
	void (*after_run)(struct flush_vcpu *vcpu);
	void (*reset)(struct flush *flush);
};

extern const struct flush_engine helper_engine;
extern const struct flush_engine lazy_engine;

/* Negative controls, which lose flushes: they show that a test can fail. */
extern const struct flush_engine no_flush_control;
extern const struct flush_engine kick_only_control;

/* flush_create() without the choice, and so without any check. @engine may be NULL. */
struct flush *flush_create_with_engine(const struct flush_config *config,
				       const struct flush_host *host,
				       const struct flush_engine *engine, struct error *error);

static inline void flush_count(struct flush_vcpu *vcpu, enum flush_counter counter, uint64_t amount)
{
	uint64_t value = atomic_load_explicit(&vcpu->counters[counter], memory_order_relaxed);

	atomic_store_explicit(&vcpu->counters[counter], value + amount, memory_order_relaxed);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * KVM has no ioctl that flushes a guest's TLB. An engine is a way to get that effect. This header
 * says what an engine must do, and holds the state that the engines share with hypercall.c.
 *
 * The "caller" is the vCPU that makes a hypercall, and its "targets" are the vCPUs to be flushed.
 */
#ifndef PVFLUSH_VMM_FLUSH_ENGINE_H
#define PVFLUSH_VMM_FLUSH_ENGINE_H

#include <stdalign.h>
#include <stdatomic.h>

#include "vmm/flush/backing.h"
#include "vmm/flush/decode.h"
#include "vmm/flush/host.h"
#include "vmm/kvm/vm.h"

#define CACHE_LINE 64

enum flush_counter {
	COUNT_HYPERCALLS,
	COUNT_FLUSHES, /* calls that flushed at least one vCPU */
	COUNT_REFUSED, /* calls that were malformed */
	COUNT_FAILED, /* calls that the host could not carry out */
	COUNT_TARGETS,
	COUNT_KICKED, /* targets that were made to leave KVM_RUN */
	COUNT_SKIPPED, /* targets that were already due to flush */
	COUNT_SHARED, /* targets or calls that joined another caller's flush */
	COUNT_POPULATED, /* bytes */
	COUNT_DISCARDED, /* bytes */
	FLUSH_COUNTERS,
};

/* One caller's counters. Only that vCPU's thread writes them. */
struct flush_counters {
	alignas(CACHE_LINE) _Atomic uint64_t values[FLUSH_COUNTERS];
};

/* The extension's state for one VM. These fields are constant once the guest runs. */
struct flush_extension {
	struct vm *vm;
	struct flush_host host;
	struct decode_limits limits;
	struct backing backing;
	struct flush_counters *counters; /* by the index of the vCPU */
	const struct flush_engine *engine; /* NULL if the guest is offered no flush */
	void *engine_state; /* set by the engine's start() */
};

struct flush_engine {
	const char *name;

	/* From this many vCPUs up, even a lone flush costs less than IPIs. Zero means never. */
	uint32_t cheap_from_vcpus;

	/*
	 * Once this has returned 0, no target runs guest code before its whole TLB has been
	 * flushed, and before it has been through a VM entry that began during or after the call.
	 * It runs on the caller's thread, outside KVM_RUN, and on many threads at once.
	 */
	int (*flush)(struct flush_extension *flush, const struct vcpu *caller,
		     const struct vcpu_set *targets);

	/*
	 * Returns the reason why the engine is unsafe or impossible for such a guest, or NULL.
	 * A control, which is never offered to users, need not have this function.
	 */
	const char *(*objection)(const struct flush_host *host, uint32_t vcpu_count,
				 uint32_t highest_apic_id);

	/* The members below may be NULL. */

	/* Called once, when all of the guest's vCPUs exist and none has run. */
	int (*start)(struct flush_extension *flush, struct error *error);
	/* Called around every KVM_RUN, as the members of struct vm_hooks with these names are. */
	int (*before_run)(struct flush_extension *flush, struct vcpu *vcpu, struct error *error);
	void (*after_run)(struct flush_extension *flush, struct vcpu *vcpu, bool has_exit);
	/* Serves PVFLUSH_OP_RESET: forgets all that the engine knows about every vCPU's TLB. */
	void (*reset)(struct flush_extension *flush);
};

/* Only on @caller's own thread, which is why the addition need not be atomic. */
static inline void flush_count(struct flush_extension *flush, const struct vcpu *caller,
			       enum flush_counter counter, uint64_t amount)
{
	_Atomic uint64_t *value = &flush->counters[caller->index].values[counter];

	atomic_store_explicit(value, atomic_load_explicit(value, memory_order_relaxed) + amount,
			      memory_order_relaxed);
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hypercall, and the engines that carry out its flushes.
 *
 * Set-up, on one thread:
 *	flush_create()		the VM and its irqchip exist; no vCPU need
 *	flush_cpuid_leaves()	for each vCPU's CPUID table
 *	flush_add_vcpu()	for each vCPU, in the order in which KVM created them
 *	flush_start()		every vCPU exists; none has run
 *
 * Each vCPU's thread, for every KVM_RUN:
 *	run->immediate_exit = 0;
 *	flush_before_run();
 *	ioctl(KVM_RUN);
 *	flush_after_run();
 *	on KVM_EXIT_X86_WRMSR or KVM_EXIT_X86_RDMSR: flush_handle_msr();
 *
 * The guest's CPUID must hide VMX and SVM, and must not name Hyper-V. All of
 * this lasts as long as the process.
 */
#ifndef PVFLUSH_VMM_FLUSH_FLUSH_H
#define PVFLUSH_VMM_FLUSH_FLUSH_H

#include <linux/kvm.h>
#include <stdalign.h>
#include <stdatomic.h>

#include "shared/lib/error.h"
#include "vmm/flush/backing.h"
#include "vmm/flush/decode.h"
#include "vmm/flush/host.h"

#define CACHE_LINE	   64
#define FLUSH_CPUID_LEAVES 2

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

extern const char *const flush_counter_names[COUNT_KINDS];

/*
 * Makes the vCPU's present KVM_RUN return, or else its next one: sets
 * immediate_exit and signals the thread. It is called from other vCPUs' threads,
 * and takes no lock.
 */
typedef void flush_kick_fn(void *context);

struct flush_vcpu {
	/* What callers look at on every flush has a cache line of its own. */
	alignas(CACHE_LINE) _Atomic uint32_t gate; /* see lazy.c */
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
	/* Set by the owner. */
	const struct flush_engine *engine; /* NULL: the guest is offered no flush */
	struct flush_host host;
	int vm_fd;
	struct backing backing;
	uint32_t vcpu_count;

	void *engine_state;
	struct decode_limits limits;
	struct flush_vcpu *vcpus;
};

struct flush_engine {
	const char *name;

	/* From this many vCPUs up, a lone flush beats IPIs. Zero: never. See docs/engines.md. */
	uint32_t cheap_from_vcpus;

	/*
	 * On return, no target runs guest code before its whole TLB has been flushed,
	 * and it has been through a VM entry that began during or after the call.
	 * Runs on the caller's thread, outside KVM_RUN, and on many threads at once.
	 */
	int (*flush)(struct flush_vcpu *caller, const struct vcpu_set *targets);

	/* The rest may be NULL. */

	/* Why the engine is unsafe or impossible here, or NULL. */
	const char *(*objection)(const struct flush_host *host, uint32_t vcpu_count,
				 uint32_t highest_apic_id);
	int (*start)(struct flush *flush, struct error *error);
	int (*before_run)(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error);
	void (*after_run)(struct flush_vcpu *vcpu);
	void (*reset)(struct flush *flush);
};

extern const struct flush_engine helper_engine;
extern const struct flush_engine lazy_engine;

/* Negative controls, which lose flushes: they show that a test can fail. */
extern const struct flush_engine no_flush_control;
extern const struct flush_engine kick_only_control;

/* Installs the VM's MSR filter, in place of any other. */
int flush_create(struct flush *flush, struct error *error);

/* The leaves are 0x40000100 and up, clear of KVM's own. */
void flush_cpuid_leaves(const struct flush *flush,
			struct kvm_cpuid_entry2 leaves[FLUSH_CPUID_LEAVES]);

/* @apic_id is the id that KVM_CREATE_VCPU was given. The ids rise with @index. */
struct flush_vcpu *flush_add_vcpu(struct flush *flush, uint32_t index, int vcpu_fd,
				  uint32_t apic_id, flush_kick_fn *kick, void *kick_context);

/* May create hidden vCPUs: at most one, with one descriptor, for each of the guest's. */
int flush_start(struct flush *flush, struct error *error);

/*
 * Nothing that can block may stand between these two and KVM_RUN, since other
 * vCPUs wait for the second. If the first fails (-1), the vCPU must not run. It may
 * set immediate_exit. @has_exit: KVM_RUN returned 0, with an exit to complete.
 */
int flush_before_run(struct flush_vcpu *vcpu, struct kvm_run *run, struct error *error);
void flush_after_run(struct flush_vcpu *vcpu, bool has_exit);

/* Completes the exit in @run. What the guest got wrong is reported to the guest. */
void flush_handle_msr(struct flush_vcpu *vcpu, struct kvm_run *run);

/* Over all vCPUs. Any thread may ask at any time. */
uint64_t flush_total(const struct flush *flush, enum flush_counter counter);

static inline void flush_count(struct flush_vcpu *vcpu, enum flush_counter counter, uint64_t amount)
{
	uint64_t value = atomic_load_explicit(&vcpu->counters[counter], memory_order_relaxed);

	atomic_store_explicit(&vcpu->counters[counter], value + amount, memory_order_relaxed);
}

#endif

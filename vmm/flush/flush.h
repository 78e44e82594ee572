/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hypercall and its flush engines, as the rest of the VMM sees them.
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
 * The guest's CPUID must hide VMX and SVM, and must not name Hyper-V.
 */
#ifndef PVFLUSH_VMM_FLUSH_FLUSH_H
#define PVFLUSH_VMM_FLUSH_FLUSH_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct backing;
struct error;
struct flush;
struct flush_vcpu;
struct memory;

/* Guest-physical space that an engine may fill with a read-only memory slot. */
#define FLUSH_WINDOW_SIZE (4U << 20)

struct flush_config {
	int kvm_fd;
	int vm_fd;
	const struct memory *memory;
	const struct backing *backing; /* NULL: neither populate nor discard is offered */
	uint32_t vcpu_count;
	const char *engine; /* one of engine_names */
	uint64_t window_address; /* page-aligned, below 4 GiB, neither RAM nor a device */
	uint32_t window_slot; /* an unused memory slot */
	bool verbose; /* name the engine on stderr even if it is the first choice */
};

/*
 * Makes the vCPU's present KVM_RUN return, or else its next one: sets
 * immediate_exit and signals the thread. It is called from other vCPUs' threads,
 * takes no lock, and has to be harmless once the vCPU's thread has ended.
 */
typedef void flush_kick_fn(void *context);

struct flush_stat {
	const char *name;
	uint64_t value;
};

#define FLUSH_CPUID_LEAVES 2
#define FLUSH_STATS	   10

/* Whether --engine may be given @name. Needs no KVM. */
/*
 * Chooses the engine, and installs the VM's MSR filter. If "auto" finds no
 * engine that is safe, this succeeds and the guest is offered no flush.
 * NULL on failure.
 */
struct flush *flush_create(const struct flush_config *config, struct error *error);

/* The leaves are 0x40000100 and up, clear of KVM's own. */
void flush_cpuid_leaves(const struct flush *flush,
			struct kvm_cpuid_entry2 leaves[FLUSH_CPUID_LEAVES]);

/* The result belongs to @flush. @apic_id is the id that KVM_CREATE_VCPU was given. */
struct flush_vcpu *flush_add_vcpu(struct flush *flush, int vcpu_fd, uint32_t apic_id,
				  flush_kick_fn *kick, void *kick_context);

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

/* "helper", "lazy" or "none". */
const char *flush_engine_name(const struct flush *flush);

/* Totals over all vCPUs. Any thread may ask at any time. */
void flush_read_stats(const struct flush *flush, struct flush_stat stats[FLUSH_STATS]);

/* After every vCPU's thread has ended. Accepts NULL. */
void flush_destroy(struct flush *flush);

/* --probe: tests every engine afresh, and prints one JSON object. Needs no VM. */
int flush_probe(int kvm_fd, FILE *out, struct error *error);

#endif

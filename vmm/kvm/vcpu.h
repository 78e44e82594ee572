/* SPDX-License-Identifier: GPL-2.0-only */
/* The vCPUs: vcpu_setup.c gives each its first state, and vcpu.c is its thread. */
#ifndef PVFLUSH_VMM_KVM_VCPU_H
#define PVFLUSH_VMM_KVM_VCPU_H

#include <sys/types.h>

#include "vmm/kvm/vm.h"

struct boot_entry;

struct vcpu {
	struct vm *vm;
	uint32_t index;
	uint32_t apic_id;
	int fd;
	int stats_fd;
	struct kvm_run *run;
	struct flush_vcpu *flush;
	pid_t process;
	pid_t thread;
	/* See vcpus_have_halted(). */
	atomic_bool halt_asked;
	atomic_bool halt_found;
};

/* Creates the vCPUs and their threads, which wait for vcpus_start(). */
int vcpus_create(struct vm *vm, const struct vm_config *options, struct error *error);
void vcpus_start(struct vm *vm);

/* Once vm->ending is reached: makes every vCPU leave the guest for good. */
void vcpus_stop(struct vm *vm);

/*
 * Notices a guest that has halted for good, which KVM does not report: every vCPU
 * waits with interrupts off, or has never been started. The main thread asks at
 * intervals, and says whether any vCPU @has_run since it last did.
 */
bool vcpus_have_halted(struct vm *vm, bool has_run);

int vcpu_pin(const struct vcpu *vcpu, uint32_t host_cpu, struct error *error);

/* For vcpus_create(), which has set vm, index and apic_id. */
int vcpu_set_up(struct vcpu *vcpu, struct error *error);

/* Makes the first vCPU start at the kernel's entry point. The others wait for a start-up IPI. */
int vcpu_set_entry(struct vcpu *vcpu, const struct boot_entry *entry, struct error *error);

#endif

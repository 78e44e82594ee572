/* SPDX-License-Identifier: GPL-2.0-only */
/* One vCPU: vcpu_setup.c gives it its first state, and vcpu.c is its thread. */
#ifndef PVFLUSH_VMM_VCPU_H
#define PVFLUSH_VMM_VCPU_H

#include <linux/kvm.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/types.h>

#include "vmm/cpuid.h"

/* The first id that an APIC has only in x2APIC mode. */
#define FIRST_X2APIC_ID 255U

struct boot_entry;
struct flush_vcpu;
struct vm;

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
	/* See halt.h. */
	atomic_bool halt_asked;
	atomic_bool halt_found;
};

/* What all of a guest's vCPUs are made from. */
struct vcpu_model {
	struct cpuid_table cpuid;
	uint32_t highest_apic_id;
};

/* The caller has set vm, index and apic_id. */
int vcpu_create(struct vcpu *vcpu, const struct vcpu_model *model, struct error *error);

/* Makes the first vCPU start at the kernel's entry point. The others wait for a start-up IPI. */
int vcpu_set_entry(struct vcpu *vcpu, const struct boot_entry *entry, struct error *error);

int vcpu_start_thread(struct vcpu *vcpu, struct error *error);
int vcpu_pin(const struct vcpu *vcpu, uint32_t host_cpu, struct error *error);

/*
 * Makes the present KVM_RUN of @vcpu, a struct vcpu, return, or else its next one.
 * The thread then sees all that the caller stored before. Takes no lock.
 */
void vcpu_kick(void *vcpu);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Gives a vCPU its first state, as a machine's firmware would. The vCPU must not have run yet. */
#ifndef PVFLUSH_VMM_KVM_VCPU_SETUP_H
#define PVFLUSH_VMM_KVM_VCPU_SETUP_H

#include "vmm/kvm/vm.h"

struct boot_entry;

/* Creates @vcpu in KVM, with its CPUID and MSRs. The caller has set vm, index and apic_id. */
int vcpu_set_up(struct vcpu *vcpu, struct error *error);

/* Makes the first vCPU start at the kernel's entry point. The others wait for a start-up IPI. */
int vcpu_set_entry(struct vcpu *vcpu, const struct boot_entry *entry, struct error *error);

#endif

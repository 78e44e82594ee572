/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Builds what the guest learns from CPUID: the features of KVM that this machine can back, and a
 * topology. cpuid_read_usable() makes the VM's table, and cpuid_describe_vcpu() completes a copy of
 * that table for each vCPU.
 */
#ifndef PVFLUSH_VMM_KVM_CPUID_H
#define PVFLUSH_VMM_KVM_CPUID_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>

struct error;

/* KVM takes no more leaves than this. */
#define CPUID_MAX_LEAVES 256U

/* A struct kvm_cpuid2, with room for its entries. */
struct cpuid_table {
	uint32_t count;
	uint32_t padding;
	struct kvm_cpuid_entry2 leaves[CPUID_MAX_LEAVES];
};

/*
 * Reads KVM's table, and filters it. Call it before the process creates any vCPU: after that, the
 * permission to use AMX can no longer be requested.
 */
int cpuid_read_usable(struct cpuid_table *table, int kvm_fd, struct error *error);

/* Removes the features that this machine cannot back, and those that need a missing feature. */
void cpuid_filter(struct cpuid_table *table);

bool cpuid_has_pcid(struct cpuid_table *table);

/* The width of the guest-physical addresses that can be RAM. */
unsigned int cpuid_address_bits(struct cpuid_table *table);

/* Adds one vCPU's ids and the topology. Each vCPU is a core, and 256 ids make a package. */
void cpuid_describe_vcpu(struct cpuid_table *table, uint32_t apic_id, uint32_t highest_apic_id);

/* Adds @leaf, or replaces the one with its function and index. */
void cpuid_put(struct cpuid_table *table, const struct kvm_cpuid_entry2 *leaf);

#endif

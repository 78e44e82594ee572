/* SPDX-License-Identifier: GPL-2.0-only */
/* What the guest learns from CPUID: those of KVM's features that it can use, and a topology. */
#ifndef PVFLUSH_VMM_KVM_CPUID_H
#define PVFLUSH_VMM_KVM_CPUID_H

#include <linux/kvm.h>
#include <stdbool.h>
#include <stdint.h>

struct error;

/* KVM's own limit. */
#define CPUID_MAX_LEAVES 256U

/* A struct kvm_cpuid2, with room for its entries. */
struct cpuid_table {
	uint32_t count;
	uint32_t padding;
	struct kvm_cpuid_entry2 leaves[CPUID_MAX_LEAVES];
};

/* KVM's table, filtered. Call it before the process's first vCPU, which fixes AMX's permission. */
int cpuid_read_usable(struct cpuid_table *table, int kvm_fd, struct error *error);

/* Takes out what this machine cannot back, and what lacks a feature that it needs. Adds nothing. */
void cpuid_filter(struct cpuid_table *table);

bool cpuid_has_pcid(struct cpuid_table *table);

/* The width of the guest-physical addresses that can be RAM. */
unsigned int cpuid_address_bits(struct cpuid_table *table);

/* Makes the usable table that of one vCPU. Each is a core, and 256 ids make a package. */
void cpuid_describe_vcpu(struct cpuid_table *table, uint32_t apic_id, uint32_t highest_apic_id);

/* Adds @leaf, or replaces the one with its function and index. */
void cpuid_put(struct cpuid_table *table, const struct kvm_cpuid_entry2 *leaf);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads KVM's statistics for the VM and its vCPUs. With the extension's counters they make the
 * report of --stats and SIGUSR1. With --guest-counters, the guest can read a few through ports.
 */
#ifndef PVFLUSH_VMM_STATS_H
#define PVFLUSH_VMM_STATS_H

#include <stdio.h>

#include "vmm/flush/flush.h"
#include "vmm/kvm/vm.h"

struct kvm_stat {
	const char *name;
	size_t index; /* in the values of struct kvm_stats */
};

/* One table of names serves every descriptor of the same kind. Histograms are left out. */
struct kvm_stats {
	struct kvm_stat *stats;
	size_t count;
	uint64_t *values; /* as last read */
	size_t value_count;
	uint32_t data_offset;
};

/* stats_open() opens and allocates all of this, since the sandbox allows neither later. */
struct stats {
	const struct vm *vm;
	const struct flush_extension *flush;
	int vm_fd;
	int status_fd;
	struct kvm_stats vm_table;
	struct kvm_stats vcpu_table;
	uint64_t *totals;
};

/* Call it once the vCPUs exist. */
int stats_open(struct stats *stats, const struct vm *vm, const struct flush_extension *flush,
	       struct error *error);

/* Sums one of KVM's statistics over all vCPUs, on any thread. An unknown @name gives 0. */
uint64_t stats_sum(const struct stats *stats, const char *name);

/* Lets a benchmark in the guest read some of those sums, around a timed phase. */
void stats_attach_ports(struct stats *stats, struct bus *ports);

/* One line of JSON, from the main thread. The caller checks @out for errors. */
void stats_print(const struct stats *stats, FILE *out);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's statistics and ours: the report of --stats and SIGUSR1, and --guest-counters. */
#ifndef PVFLUSH_VMM_STATS_H
#define PVFLUSH_VMM_STATS_H

#include <stdio.h>

#include "vmm/kvm/vm.h"

struct kvm_stat {
	const char *name;
	size_t index; /* into the values */
};

/* One table of names serves every descriptor of the same kind. Histograms are left out. */
struct kvm_stats {
	struct kvm_stat *stats;
	size_t count;
	uint64_t *values; /* as last read */
	size_t value_count;
	uint32_t data_offset;
};

/* Everything is opened and allocated ahead, so that it works inside the sandbox. */
struct stats {
	const struct vm *vm;
	int vm_fd;
	int status_fd;
	struct kvm_stats vm_table;
	struct kvm_stats vcpu_table;
	uint64_t *totals;
};

int stats_open(struct stats *stats, const struct vm *vm, struct error *error);

/* One of KVM's statistics, over all vCPUs; 0 if there is no such. From any thread. */
uint64_t stats_sum(const struct stats *stats, const char *name);

/* Lets a benchmark in the guest read some of those sums, around a timed phase. */
void stats_attach_ports(struct stats *stats, struct bus *ports);

/* One line of JSON, from the main thread. The caller checks @out for errors. */
void stats_print(const struct stats *stats, FILE *out);

#endif

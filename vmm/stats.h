/* SPDX-License-Identifier: GPL-2.0-only */
/* The report of --stats and SIGUSR1.  */
#ifndef PVFLUSH_VMM_STATS_H
#define PVFLUSH_VMM_STATS_H

#include <stdio.h>

#include "vmm/kvm_stats.h"

struct vm;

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

/* One line of JSON, from the main thread. The caller checks @out for errors. */
void stats_print(const struct stats *stats, FILE *out);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM's binary statistics. One table of names serves every descriptor of the same kind. */
#ifndef PVFLUSH_VMM_KVM_STATS_H
#define PVFLUSH_VMM_KVM_STATS_H

#include <stddef.h>
#include <stdint.h>

struct error;

struct kvm_stat {
	const char *name;
	size_t index; /* into the values */
};

/* Histograms are left out. */
struct kvm_stats {
	struct kvm_stat *stats;
	size_t count;
	uint64_t *values; /* as last read */
	size_t value_count;
	uint32_t data_offset;
	char *descriptors;
};

int kvm_stats_describe(struct kvm_stats *table, int fd, struct error *error);

/* Fills table->values; with zeros if the descriptor cannot be read. */
void kvm_stats_read(const struct kvm_stats *table, int fd);

/* NULL if KVM has no such statistic. */
const struct kvm_stat *kvm_stats_find(const struct kvm_stats *table, const char *name);

/* Leaves table->values alone, so any thread may call it. */
uint64_t kvm_stats_read_one(const struct kvm_stats *table, const struct kvm_stat *stat, int fd);

#endif

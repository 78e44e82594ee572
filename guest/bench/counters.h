/* SPDX-License-Identifier: GPL-2.0-only */
/* What is counted beside each time. */
#ifndef GUEST_BENCH_COUNTERS_H
#define GUEST_BENCH_COUNTERS_H

#include <stdbool.h>
#include <stdint.h>

#define KVM_COUNTERS 4
/* The index of the count of all exits. */
#define KVM_EXITS 2

struct counters {
	int64_t ipis;
	int64_t hypercalls;
	int64_t fallbacks;
	int64_t usable_bytes; /* free memory and huge pages: it rises by what HVO saves */
	uint32_t kvm[KVM_COUNTERS];
};

/* Only under pvflush-vmm --guest-counters. Returns 0, or -1 after failure(). */
int counters_use_kvm(void);

/* The two read in opposite orders, so that the slow files lie outside what the others count. */
void counters_read_before(struct counters *counters);
void counters_read_after(struct counters *counters);

/* Adds the differences to the event that is being printed. */
void counters_report(const struct counters *before, const struct counters *after);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Everyday work that makes the kernel interrupt other CPUs, for the broadcast workloads. */
#ifndef GUEST_BENCH_WORKLOADS_OPERATIONS_H
#define GUEST_BENCH_WORKLOADS_OPERATIONS_H

#include <stdint.h>

#include "guest/bench/workloads/cpu_threads.h"

/* What an operation works on. The caller sets the first two, and closes what is not -1 or NULL. */
struct operation_state {
	const struct cpu_threads *threads;
	uint32_t count;

	int fd;
	char *memory;
	size_t size;
	int variant;
};

struct operation {
	const char *phase;
	/* How many make one of a workload's "pages", so that the phases take similar times. 0: just one. */
	uint32_t weight;
	/* It is about the other threads of its process. */
	bool needs_sleeping_threads;
	/* Optional, and not timed. NOT_AVAILABLE, with the reason in @error, if the kernel lacks it. */
	int (*prepare)(struct operation_state *state, struct error *error);
	/* Does it state->count times, and leaves the machine as it was. */
	int (*run)(struct operation_state *state, struct error *error);
};

#define NOT_AVAILABLE 1

const struct operation *operation_find(const char *phase);

#endif

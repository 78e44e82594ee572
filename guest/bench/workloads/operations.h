/* SPDX-License-Identifier: GPL-2.0-only */
/* Everyday work that makes the kernel interrupt other CPUs, for the broadcast workloads. */
#ifndef GUEST_BENCH_WORKLOADS_OPERATIONS_H
#define GUEST_BENCH_WORKLOADS_OPERATIONS_H

#include <stdint.h>

#include "guest/bench/workloads/cpu_threads.h"

/*
 * What an operation works on. The caller sets @threads and @count, and sets @fd to -1. Afterwards
 * it closes @fd and unmaps @memory.
 */
struct operation_state {
	const struct cpu_threads *threads;
	uint32_t count;

	int fd;
	char *memory;
	size_t size;
	int variant; /* whatever number prepare() has for run() */
};

struct operation {
	const char *phase;
	/*
	 * Repetitions for each of the workload's "pages", so that phases take similar times. 0
	 * means one repetition in all.
	 */
	uint32_t weight;
	/* The operation interrupts the CPUs of its process's other threads, so it needs some. */
	bool needs_sleeping_threads;
	/*
	 * Optional, and not timed. If the kernel lacks the operation, it returns NOT_AVAILABLE with
	 * the reason in @error.
	 */
	int (*prepare)(struct operation_state *state, struct error *error);
	/* Does the operation state->count times, and leaves the machine as it was. */
	int (*run)(struct operation_state *state, struct error *error);
};

#define NOT_AVAILABLE 1

const struct operation *operation_find(const char *phase);

#endif

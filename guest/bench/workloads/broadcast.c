// SPDX-License-Identifier: GPL-2.0-only
/*
 * broadcast: everyday work that interrupts every CPU, while the others are idle.
 * broadcast_busy: the same while they all spin, where there is nobody to spare.
 * Each phase is an operation of operations.c. The driver's modes run with spare=all.
 */
#include <sys/mman.h>
#include <unistd.h>

#include "guest/bench/workloads/workloads.h"
#include "guest/bench/workloads/operations.h"
#include "shared/lib/clock.h"

static int time_operation(struct trial *trial, const struct operation *operation,
			  struct operation_state *state, struct cpu_threads *threads, bool busy,
			  struct error *error)
{
	double seconds;
	int failed;

	if ((busy || operation->needs_sleeping_threads) && cpu_threads_start(threads, error)) {
		cpu_threads_stop(threads);
		return -1;
	}

	/*
	 * The threads spin only between the reads of the counters. If they outnumber the host's
	 * CPUs, a read among them takes minutes.
	 */
	phase_start(trial);
	if (busy)
		cpu_threads_spin(threads);
	else
		let_cpus_fall_asleep();

	seconds = -clock_seconds();
	failed = operation->run(state, error);
	seconds += clock_seconds();

	if (busy)
		cpu_threads_stop(threads);
	phase_stop(trial);
	cpu_threads_stop(threads);
	trial->seconds = seconds;
	return failed;
}

static int measure(struct trial *trial, const struct operation *operation,
		   struct cpu_threads *threads, bool busy, struct error *error)
{
	struct operation_state state = { threads, operation->weight * trial->pages ?: 1, .fd = -1 };
	int failed = operation->prepare ? operation->prepare(&state, error) : 0;

	failed = failed ?: time_operation(trial, operation, &state, threads, busy, error);
	if (state.memory)
		munmap(state.memory, state.size);
	if (state.fd >= 0)
		close(state.fd);

	if (failed == NOT_AVAILABLE) {
		if (!trial->round)
			notice("the phase %s is left out: %s", operation->phase, error->message);
		return 0;
	}
	if (failed)
		return error_prefix(error, "%s", operation->phase);
	phase_add_figure(trial, "operations", state.count);
	phase_report(trial, operation->phase);
	return 0;
}

static int measure_phases(struct trial *trial, bool busy, struct error *error)
{
	struct cpu_threads threads = { 0 };
	int failed = 0;

	if ((trial->mode != MODE_STOCK && knob_write(DRIVER_PARAMETERS "spare", "all", error)) ||
	    cpu_threads_pin_caller(&threads, error))
		return -1;
	for (const char *const *phase = trial->workload->phases; *phase && !failed; phase++)
		if (phase_is_wanted(trial, *phase))
			failed = measure(trial, operation_find(*phase), &threads, busy, error);
	cpu_threads_unpin_caller(&threads);
	return failed;
}

int workload_broadcast(struct trial *trial, struct error *error)
{
	return measure_phases(trial, false, error);
}

int workload_broadcast_busy(struct trial *trial, struct error *error)
{
	return measure_phases(trial, true, error);
}

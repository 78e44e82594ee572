// SPDX-License-Identifier: GPL-2.0-only
/*
 * flush: the time of one kernel flush, with the other vCPUs idle, lately woken, and busy.
 * "Pages" is the number of flushes. The mode hypercall sends each of them to the VMM's
 * engine; pv leaves that choice to the switch spare, as a user's guest does.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>

#include "guest/bench/workloads/workloads.h"
#include "guest/bench/workloads/cpu_threads.h"
#include "shared/lib/clock.h"
#include "shared/lib/strings.h"

#define FLUSH_TIMER "pvflush/flush_ns" /* in debugfs */
/* A write runs a short piece of work on every CPU. */
#define WAKE_ALL "/proc/sys/vm/stat_refresh"

/* The two slow phases make this many times fewer flushes. */
#define SLOW_PHASE_DIVISOR 10

struct flusher {
	struct trial *trial;
	int timer_fd;
	double *seconds;
	struct cpu_threads threads;
};

static int time_flushes(struct flusher *flusher, uint32_t count, bool wake_each_time,
			struct error *error)
{
	for (uint32_t i = 0; i < count; i++) {
		char text[32] = "";

		if (wake_each_time && knob_write(WAKE_ALL, "1", error))
			return -1;
		if (wake_each_time)
			let_cpus_fall_asleep();
		if (pread(flusher->timer_fd, text, sizeof(text) - 1, 0) <= 0)
			return error_errno(error, "cannot read " FLUSH_TIMER);
		flusher->seconds[i] = strtod(text, NULL) / 1e9;
	}
	return 0;
}

static void report(struct flusher *flusher, const char *phase, uint32_t count)
{
	double *seconds = flusher->seconds;

	qsort(seconds, count, sizeof(*seconds), compare_doubles);
	flusher->trial->seconds = seconds[count / 2];
	phase_add_figure(flusher->trial, "p99_seconds", seconds[(count * 99ULL - 1) / 100]);
	phase_add_figure(flusher->trial, "flushes", count);
	phase_report(flusher->trial, phase);
}

static int measure_idle(struct flusher *flusher, const char *phase, uint32_t count,
			bool wake_each_time, struct error *error)
{
	/*
	 * The first flush after a wake-up is not counted, so that "idle" has only repeated flushes.
	 */
	int failed = time_flushes(flusher, 1, true, error);

	phase_start(flusher->trial);
	failed = failed ?: time_flushes(flusher, count, wake_each_time, error);
	phase_stop(flusher->trial);
	if (!failed)
		report(flusher, phase, count);
	return failed;
}

static int measure_busy(struct flusher *flusher, uint32_t count, struct error *error)
{
	int failed = cpu_threads_start(&flusher->threads, error);

	/*
	 * The threads spin only between the reads of the counters. If they outnumber the host's
	 * CPUs, a read among them takes minutes.
	 */
	phase_start(flusher->trial);
	if (!failed) {
		cpu_threads_spin(&flusher->threads);
		failed = time_flushes(flusher, count, false, error);
	}
	cpu_threads_stop(&flusher->threads);
	phase_stop(flusher->trial);

	if (!failed)
		report(flusher, "busy", count);
	return failed;
}

static int measure_phases(struct flusher *flusher, struct error *error)
{
	uint32_t many = flusher->trial->pages;
	uint32_t few = (many + SLOW_PHASE_DIVISOR - 1) / SLOW_PHASE_DIVISOR;
	int failed;

	if (cpu_threads_pin_caller(&flusher->threads, error))
		return -1;
	failed = measure_idle(flusher, "idle", many, false, error);
	failed = failed ?: measure_idle(flusher, "woken", few, true, error);
	failed = failed ?: measure_busy(flusher, few, error);
	cpu_threads_unpin_caller(&flusher->threads);
	return failed;
}

/* debugfs need not be mounted. */
static int open_timer(struct error *error)
{
	int root = mount_privately("debugfs");
	int timer = root < 0 ? -1 : openat(root, FLUSH_TIMER, O_RDONLY | O_CLOEXEC);

	if (timer < 0)
		error_errno(error, "cannot open " FLUSH_TIMER " in debugfs");
	if (root >= 0)
		close(root);
	return timer;
}

int workload_flush(struct trial *trial, struct error *error)
{
	struct flusher flusher = { .trial = trial, .timer_fd = open_timer(error) };
	int failed = 0;

	if (flusher.timer_fd < 0)
		return -1;
	flusher.seconds = checked(calloc(trial->pages, sizeof(*flusher.seconds)));
	if (trial->mode == MODE_HYPERCALL)
		failed = knob_write(DRIVER_PARAMETERS "spare", "kernel", error);
	failed = failed ?: measure_phases(&flusher, error);
	free(flusher.seconds);
	close(flusher.timer_fd);
	return failed;
}

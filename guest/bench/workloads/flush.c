// SPDX-License-Identifier: GPL-2.0-only
/*
 * flush: the time of one kernel flush, with the other vCPUs idle, lately woken, and busy.
 * "Pages" is the number of flushes. The mode hypercall sends each of them to the VMM's
 * engine; pv leaves that choice to route=auto, as a user's guest does.
 */
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mount.h>
#include <unistd.h>

#include "guest/bench/trial.h"
#include "shared/lib/clock.h"
#include "shared/lib/strings.h"

#define FLUSH_TIMER "pvflush/flush_ns" /* in debugfs */
#define ROUTE	    DRIVER_PARAMETERS "route"
/* A write runs a short piece of work on every CPU. */
#define WAKE_ALL "/proc/sys/vm/stat_refresh"

/* Long enough for a woken CPU to stop its tick and halt. */
#define SETTLE_MICROSECONDS 20000
/* The two slow phases make this many times fewer flushes. */
#define SLOW_PHASE_DIVISOR 10

struct flusher {
	struct trial *trial;
	int timer_fd;
	double *seconds;
	cpu_set_t cpus; /* all that we may use */
	pthread_rwlock_t gate; /* holds the spinners back while it is locked for writing */
	atomic_bool stop_spinning;
	atomic_uint spinning;
};

static int time_flushes(struct flusher *flusher, uint32_t count, bool wake_each_time,
			struct error *error)
{
	for (uint32_t i = 0; i < count; i++) {
		char text[32] = "";

		if (wake_each_time && knob_write(WAKE_ALL, "1", error))
			return -1;
		if (wake_each_time)
			usleep(SETTLE_MICROSECONDS);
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
	/* This one is thrown away, so that "idle" has only repeated flushes. */
	int failed = time_flushes(flusher, 1, true, error);

	phase_start(flusher->trial);
	failed = failed ?: time_flushes(flusher, count, wake_each_time, error);
	phase_stop(flusher->trial);
	if (!failed)
		report(flusher, phase, count);
	return failed;
}

static void *spin(void *argument)
{
	struct flusher *flusher = argument;

	pthread_rwlock_rdlock(&flusher->gate);
	pthread_rwlock_unlock(&flusher->gate);
	flusher->spinning++;
	/* No PAUSE, which would tell the host that this vCPU can be set aside. */
	while (!flusher->stop_spinning)
		;
	return NULL;
}

static cpu_set_t only(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

static int start_spinner(struct flusher *flusher, int cpu, pthread_t *thread, struct error *error)
{
	cpu_set_t set = only(cpu);
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	errno = pthread_create(thread, &attributes, spin, flusher);
	pthread_attr_destroy(&attributes);
	return errno ? error_errno(error, "cannot start a thread") : 0;
}

static int measure_busy(struct flusher *flusher, uint32_t count, struct error *error)
{
	pthread_t threads[CPU_SETSIZE];
	unsigned int started = 0;
	int failed = 0;

	pthread_rwlock_wrlock(&flusher->gate);
	for (int cpu = 0; cpu < CPU_SETSIZE && !failed; cpu++) {
		if (!CPU_ISSET(cpu, &flusher->cpus) || cpu == sched_getcpu())
			continue;
		failed = start_spinner(flusher, cpu, &threads[started], error);
		started += !failed;
	}

	/* Among spinners that outnumber the host's CPUs, all but the flushes would take minutes. */
	phase_start(flusher->trial);
	pthread_rwlock_unlock(&flusher->gate);
	while (flusher->spinning < started)
		usleep(1000);
	failed = failed ?: time_flushes(flusher, count, false, error);
	flusher->stop_spinning = true;
	while (started)
		pthread_join(threads[--started], NULL);
	phase_stop(flusher->trial);

	if (!failed)
		report(flusher, "busy", count);
	return failed;
}

static int measure_phases(struct flusher *flusher, struct error *error)
{
	uint32_t many = flusher->trial->pages;
	uint32_t few = (many + SLOW_PHASE_DIVISOR - 1) / SLOW_PHASE_DIVISOR;
	cpu_set_t here = only(sched_getcpu());
	int failed;

	if (sched_getaffinity(0, sizeof(flusher->cpus), &flusher->cpus) ||
	    sched_setaffinity(0, sizeof(here), &here))
		return error_errno(error, "cannot stay on one CPU");
	failed = measure_idle(flusher, "idle", many, false, error);
	failed = failed ?: measure_idle(flusher, "woken", few, true, error);
	failed = failed ?: measure_busy(flusher, few, error);
	sched_setaffinity(0, sizeof(flusher->cpus), &flusher->cpus);
	return failed;
}

/* Through a mount that no one else sees, since debugfs need not be mounted. */
static int open_timer(struct error *error)
{
	int context = fsopen("debugfs", FSOPEN_CLOEXEC), root = -1, timer = -1;

	if (context >= 0 && !fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	if (root >= 0)
		timer = openat(root, FLUSH_TIMER, O_RDONLY | O_CLOEXEC);
	if (timer < 0)
		error_errno(error, "cannot open " FLUSH_TIMER " in debugfs");
	if (root >= 0)
		close(root);
	if (context >= 0)
		close(context);
	return timer;
}

int workload_flush(struct trial *trial, struct error *error)
{
	struct flusher flusher = { .trial = trial,
				   .gate = PTHREAD_RWLOCK_INITIALIZER,
				   .timer_fd = open_timer(error) };
	int failed;

	if (flusher.timer_fd < 0)
		return -1;
	flusher.seconds = checked(calloc(trial->pages, sizeof(*flusher.seconds)));
	failed = knob_write(ROUTE, trial->mode == MODE_HYPERCALL ? "all" : "auto", error) ?:
			 measure_phases(&flusher, error);
	free(flusher.seconds);
	close(flusher.timer_fd);
	return failed;
}

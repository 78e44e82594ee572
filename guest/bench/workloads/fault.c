// SPDX-License-Identifier: GPL-2.0-only
/* fault: a thread on each vCPU touches fresh 4 KiB pages, in one shared VMA or in one each. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "guest/bench/trial.h"

#define PAGE_BYTES (4 * KIB)

struct toucher {
	pthread_t thread;
	pthread_rwlock_t *gate;
	volatile char *start;
	size_t size;
};

static void *touch_pages(void *argument)
{
	const struct toucher *toucher = argument;

	/* The gate is held for writing until the clock runs, and then lets all through at once. */
	pthread_rwlock_rdlock(toucher->gate);
	pthread_rwlock_unlock(toucher->gate);
	for (size_t offset = 0; offset < toucher->size; offset += PAGE_BYTES)
		toucher->start[offset] = 1;
	return NULL;
}

static double cpu_seconds(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static int time_touchers(struct trial *trial, struct toucher *touchers, size_t count)
{
	pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
	struct rusage before, after;
	size_t started = 0;
	int error = 0;
	double faults;

	pthread_rwlock_wrlock(&gate);
	while (!error && started < count) {
		touchers[started].gate = &gate;
		error = pthread_create(&touchers[started].thread, NULL, touch_pages,
				       &touchers[started]);
		started += !error;
	}

	phase_start(trial);
	getrusage(RUSAGE_SELF, &before);
	pthread_rwlock_unlock(&gate);
	for (size_t i = 0; i < started; i++)
		pthread_join(touchers[i].thread, NULL);
	getrusage(RUSAGE_SELF, &after);
	phase_stop(trial);

	faults = (double)(after.ru_minflt - before.ru_minflt);
	errno = error;
	if (error)
		return failure_errno("cannot start a thread");
	if (faults < trial->pages)
		return failure("%u pages took only %.0f faults", trial->pages, faults);
	phase_add_metric(trial, "faults_per_second", faults / trial->seconds);
	if (cpu_seconds(&after) > cpu_seconds(&before))
		phase_add_metric(trial, "faults_per_cpu_second",
				 faults / (cpu_seconds(&after) - cpu_seconds(&before)));
	return 0;
}

static int fault_phase(struct trial *trial, const char *phase, bool own_vmas)
{
	size_t count = (size_t)get_nprocs();
	size_t share = (trial->pages + count - 1) / count * PAGE_BYTES;
	/* The gap keeps threads off each other's page tables, in both layouts alike. */
	size_t stride = size_round_up(share, 2 * MIB) + 2 * MIB;
	struct toucher *touchers = calloc(count, sizeof(*touchers));
	char *memory = mmap(NULL, count * stride, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int result = 0;

	if (!touchers || memory == MAP_FAILED) {
		free(touchers);
		return failure_errno("cannot map memory");
	}

	madvise(memory, count * stride, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++) {
		touchers[i] = (struct toucher){ .start = memory + i * stride, .size = share };
		if (own_vmas && mprotect(memory + i * stride + share, stride - share, PROT_NONE))
			result = failure_errno("cannot split the mapping");
	}

	result = result ?: time_touchers(trial, touchers, count);
	if (!result)
		phase_report(trial, phase);
	munmap(memory, count * stride);
	free(touchers);
	return result;
}

int run_fault(struct trial *trial)
{
	return fault_phase(trial, "one-vma", false) ?: fault_phase(trial, "own-vmas", true);
}

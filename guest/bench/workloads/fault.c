// SPDX-License-Identifier: GPL-2.0-only
/* fault: a thread on each vCPU touches fresh 4 KiB pages, in one shared VMA or in one each. */
#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>

#include "guest/bench/trial.h"
#include "shared/lib/size.h"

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
	for (size_t offset = 0; offset < toucher->size; offset += PAGE_4K)
		toucher->start[offset] = 1;
	return NULL;
}

static double cpu_seconds(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static int time_touchers(struct trial *trial, struct toucher *touchers, size_t count,
			 struct error *error)
{
	pthread_rwlock_t gate = PTHREAD_RWLOCK_INITIALIZER;
	struct rusage before, after;
	size_t started = 0;
	int refusal = 0;
	double faults;

	pthread_rwlock_wrlock(&gate);
	while (!refusal && started < count) {
		touchers[started].gate = &gate;
		refusal = pthread_create(&touchers[started].thread, NULL, touch_pages,
					 &touchers[started]);
		started += !refusal;
	}

	phase_start(trial);
	getrusage(RUSAGE_SELF, &before);
	pthread_rwlock_unlock(&gate);
	for (size_t i = 0; i < started; i++)
		pthread_join(touchers[i].thread, NULL);
	getrusage(RUSAGE_SELF, &after);
	phase_stop(trial);

	faults = (double)(after.ru_minflt - before.ru_minflt);
	errno = refusal;
	if (refusal)
		return error_errno(error, "cannot start a thread");
	if (faults < trial->pages)
		return error_set(error, "%u pages took only %.0f faults", trial->pages, faults);
	phase_add_figure(trial, "faults_per_second", faults / trial->seconds);
	if (cpu_seconds(&after) > cpu_seconds(&before))
		phase_add_figure(trial, "faults_per_cpu_second",
				 faults / (cpu_seconds(&after) - cpu_seconds(&before)));
	return 0;
}

static int fault_phase(struct trial *trial, const char *phase, bool own_vmas, struct error *error)
{
	size_t count = (size_t)get_nprocs();
	size_t share = (trial->pages + count - 1) / count * PAGE_4K;
	/* The gap keeps threads off each other's page tables, in both layouts alike. */
	size_t stride = size_round_up(share, PAGE_2M) + PAGE_2M;
	struct toucher *touchers = calloc(count, sizeof(*touchers));
	char *memory = mmap(NULL, count * stride, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	int failed = 0;

	if (!touchers || memory == MAP_FAILED) {
		free(touchers);
		return error_errno(error, "cannot map memory");
	}

	madvise(memory, count * stride, MADV_NOHUGEPAGE);
	for (size_t i = 0; i < count; i++) {
		touchers[i] = (struct toucher){ .start = memory + i * stride, .size = share };
		if (own_vmas && mprotect(memory + i * stride + share, stride - share, PROT_NONE))
			failed = error_errno(error, "cannot split the mapping");
	}

	failed = failed ?: time_touchers(trial, touchers, count, error);
	if (!failed)
		phase_report(trial, phase);
	munmap(memory, count * stride);
	free(touchers);
	return failed;
}

int workload_fault(struct trial *trial, struct error *error)
{
	return fault_phase(trial, "one-vma", false, error) ?:
		       fault_phase(trial, "own-vmas", true, error);
}

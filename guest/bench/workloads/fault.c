// SPDX-License-Identifier: GPL-2.0-only
/*
 * fault: a thread on each vCPU touches fresh 4 KiB pages, in one shared VMA or in one each. In the
 * last phase one of the threads maps and unmaps other memory instead. It holds mmap_lock for
 * writing then, which stops the faults of a kernel without per-VMA locks.
 */
#include <errno.h>
#include <fcntl.h>
#include <linux/perf_event.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "guest/bench/workloads/workloads.h"
#include "shared/lib/file.h"
#include "shared/lib/size.h"

#define LOCK_TRACEPOINT "events/mmap_lock/mmap_lock_acquire_returned/id"
#define COUNTED_PAGES	2048

struct mapper {
	pthread_t thread;
	atomic_ulong maps;
	atomic_bool must_stop;
};

struct toucher {
	pthread_t thread;
	pthread_rwlock_t *start_lock;
	volatile char *start;
	size_t size;
};

static void *touch_pages(void *argument)
{
	const struct toucher *toucher = argument;

	/*
	 * The lock is held for writing until the clock runs, and then lets all threads go at once.
	 */
	pthread_rwlock_rdlock(toucher->start_lock);
	pthread_rwlock_unlock(toucher->start_lock);
	for (size_t offset = 0; offset < toucher->size; offset += PAGE_4K)
		toucher->start[offset] = 1;
	return NULL;
}

/*
 * This thread touches no memory, so it flushes no TLB. Its VMA is read-only, so it merges with none
 * of the others.
 */
static void *map_and_unmap(void *argument)
{
	struct mapper *mapper = argument;

	while (!mapper->must_stop) {
		void *memory = mmap(NULL, PAGE_4K, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

		if (memory != MAP_FAILED && !munmap(memory, PAGE_4K))
			mapper->maps++;
	}
	return NULL;
}

/* A perf counter of the times that this thread gets mmap_lock, or -1 if the kernel has none. */
static int open_lock_counter(void)
{
	struct perf_event_attr event = { .type = PERF_TYPE_TRACEPOINT, .size = sizeof(event) };
	int root = mount_privately("tracefs"), counter = -1;
	int file = openat(root, LOCK_TRACEPOINT, O_RDONLY | O_CLOEXEC);
	char *id = read_all(file, NULL);

	if (id) {
		event.config = strtoull(id, NULL, 10);
		counter =
			(int)syscall(SYS_perf_event_open, &event, 0, -1, -1, PERF_FLAG_FD_CLOEXEC);
	}
	free(id);
	close(file);
	close(root);
	/* An attempt that fails is traced too. */
	if (counter < 0 || !ioctl(counter, PERF_EVENT_IOC_SET_FILTER, "success == 1"))
		return counter;
	close(counter);
	return -1;
}

/* Tracing slows the faults down, so the locks are counted in an untimed second pass. */
static void count_locks(struct trial *trial, char *memory, size_t size)
{
	int counter = open_lock_counter();
	struct rusage before, after;
	uint64_t first, last;

	madvise(memory, size, MADV_DONTNEED);
	getrusage(RUSAGE_THREAD, &before);
	if (read(counter, &first, sizeof(first)) != sizeof(first))
		return;
	for (size_t offset = 0; offset < size; offset += PAGE_4K)
		((volatile char *)memory)[offset] = 1;
	getrusage(RUSAGE_THREAD, &after);
	if (read(counter, &last, sizeof(last)) == sizeof(last) &&
	    after.ru_minflt > before.ru_minflt)
		phase_add_figure(trial, "mmap_locks_per_fault",
				 (double)(last - first) /
					 (double)(after.ru_minflt - before.ru_minflt));
	close(counter);
}

static double cpu_seconds(const struct rusage *usage)
{
	return (double)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) +
	       (double)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) / 1e6;
}

static int time_touchers(struct trial *trial, struct toucher *touchers, size_t count,
			 struct mapper *mapper, struct error *error)
{
	pthread_rwlock_t start_lock = PTHREAD_RWLOCK_INITIALIZER;
	struct rusage before, after;
	size_t started = 0;
	int refusal = 0;
	double faults, maps;

	pthread_rwlock_wrlock(&start_lock);
	while (!refusal && started < count) {
		touchers[started].start_lock = &start_lock;
		refusal = pthread_create(&touchers[started].thread, NULL, touch_pages,
					 &touchers[started]);
		started += !refusal;
	}

	phase_start(trial);
	getrusage(RUSAGE_SELF, &before);
	maps = mapper ? -(double)mapper->maps : 0;
	pthread_rwlock_unlock(&start_lock);
	for (size_t i = 0; i < started; i++)
		pthread_join(touchers[i].thread, NULL);
	maps += mapper ? (double)mapper->maps : 0;
	getrusage(RUSAGE_SELF, &after);
	phase_stop(trial);

	faults = (double)(after.ru_minflt - before.ru_minflt);
	errno = refusal;
	if (refusal)
		return error_errno(error, "cannot start a thread");
	if (faults < trial->pages)
		return error_set(error, "%u pages took only %.0f faults", trial->pages, faults);
	phase_add_figure(trial, "faults_per_second", faults / trial->seconds);
	if (mapper)
		phase_add_figure(trial, "mmaps_per_second", maps / trial->seconds);
	else if (cpu_seconds(&after) > cpu_seconds(&before))
		phase_add_figure(trial, "faults_per_cpu_second",
				 faults / (cpu_seconds(&after) - cpu_seconds(&before)));
	return 0;
}

static int fault_phase(struct trial *trial, const char *phase, bool own_vmas, struct mapper *mapper,
		       struct error *error)
{
	size_t count = (size_t)MAX(get_nprocs() - (mapper != NULL), 1);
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

	failed = failed ?: time_touchers(trial, touchers, count, mapper, error);
	if (!failed && mapper)
		count_locks(trial, memory, MIN(share, COUNTED_PAGES * PAGE_4K));
	if (!failed)
		phase_report(trial, phase);
	munmap(memory, count * stride);
	free(touchers);
	return failed;
}

int workload_fault(struct trial *trial, struct error *error)
{
	struct mapper mapper = { 0 };
	int failed;

	if (fault_phase(trial, "one-vma", false, NULL, error) ||
	    fault_phase(trial, "own-vmas", true, NULL, error))
		return -1;

	errno = pthread_create(&mapper.thread, NULL, map_and_unmap, &mapper);
	if (errno)
		return error_errno(error, "cannot start a thread");
	failed = fault_phase(trial, "beside-mmap", true, &mapper, error);
	mapper.must_stop = true;
	pthread_join(mapper.thread, NULL);
	return failed;
}

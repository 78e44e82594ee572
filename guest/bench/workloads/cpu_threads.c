// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/workloads/cpu_threads.h"

#include <errno.h>
#include <unistd.h>

#define SETTLE_MICROSECONDS 20000
#define POLL_MICROSECONDS   1000
/*
 * The C library keeps hundreds of stacks this small for reuse. Unmapping one would wake every CPU.
 */
#define STACK_SIZE (64 * 1024)

static cpu_set_t set_of_one(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

int cpu_threads_pin_caller(struct cpu_threads *threads, struct error *error)
{
	cpu_set_t set = set_of_one(threads->caller_cpu = sched_getcpu());

	if (sched_getaffinity(0, sizeof(threads->cpus), &threads->cpus) ||
	    sched_setaffinity(0, sizeof(set), &set))
		return error_errno(error, "cannot stay on one CPU");
	return 0;
}

void cpu_threads_unpin_caller(const struct cpu_threads *threads)
{
	sched_setaffinity(0, sizeof(threads->cpus), &threads->cpus);
}

int thread_start_on(int cpu, pthread_t *thread, void *(*run)(void *argument), void *argument,
		    struct error *error)
{
	cpu_set_t set = set_of_one(cpu);
	pthread_attr_t attributes;

	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	errno = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return errno ? error_errno(error, "cannot start a thread") : 0;
}

static void *sleep_then_spin(void *argument)
{
	struct cpu_thread *thread = argument;
	struct cpu_threads *threads = thread->threads;

	threads->started++;
	TEMP_FAILURE_RETRY(sem_wait(&thread->wake));
	threads->spinning++;
	/* No PAUSE, which would tell the host that this vCPU can be set aside. */
	while (!threads->must_stop)
		;
	return NULL;
}

/*
 * Threads start and stop one at a time. If hundreds of vCPUs are awake at once, their timer ticks
 * leave a small host no time for anything else, and none gets back to sleep.
 */
int cpu_threads_start(struct cpu_threads *threads, struct error *error)
{
	threads->count = 0;
	threads->started = 0;
	threads->spinning = 0;
	threads->must_stop = false;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		struct cpu_thread *thread = &threads->each[threads->count];

		if (!CPU_ISSET(cpu, &threads->cpus) || cpu == threads->caller_cpu)
			continue;
		thread->threads = threads;
		sem_init(&thread->wake, 0, 0);
		if (thread_start_on(cpu, &thread->thread, sleep_then_spin, thread, error))
			return -1;
		threads->count++;
		while (threads->started < threads->count)
			usleep(POLL_MICROSECONDS);
	}
	return 0;
}

void cpu_threads_spin(struct cpu_threads *threads)
{
	for (unsigned int i = 0; i < threads->count; i++)
		sem_post(&threads->each[i].wake);
	while (threads->spinning < threads->count)
		usleep(POLL_MICROSECONDS);
}

void cpu_threads_stop(struct cpu_threads *threads)
{
	threads->must_stop = true;
	while (threads->count) {
		struct cpu_thread *thread = &threads->each[--threads->count];

		sem_post(&thread->wake);
		pthread_join(thread->thread, NULL);
	}
}

void let_cpus_fall_asleep(void)
{
	usleep(SETTLE_MICROSECONDS);
}

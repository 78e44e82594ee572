/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One thread on each CPU but the caller's, which sleeps or spins. Threads can be started any number
 * of times between cpu_threads_pin_caller() and cpu_threads_unpin_caller().
 */
#ifndef GUEST_BENCH_WORKLOADS_CPU_THREADS_H
#define GUEST_BENCH_WORKLOADS_CPU_THREADS_H

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "shared/lib/error.h"

struct cpu_thread {
	struct cpu_threads *threads;
	pthread_t thread;
	sem_t wake;
};

struct cpu_threads {
	cpu_set_t cpus; /* the caller's affinity before it was pinned */
	int caller_cpu;

	struct cpu_thread each[CPU_SETSIZE];
	unsigned int count;
	atomic_uint started, spinning;
	atomic_bool must_stop;
};

/* Keeps the caller on its CPU, until cpu_threads_unpin_caller(). */
int cpu_threads_pin_caller(struct cpu_threads *threads, struct error *error);
void cpu_threads_unpin_caller(const struct cpu_threads *threads);

/* Starts the threads, which go to sleep. Call cpu_threads_stop() even if this fails. */
int cpu_threads_start(struct cpu_threads *threads, struct error *error);
/* Wakes the threads, and returns once they all spin. */
void cpu_threads_spin(struct cpu_threads *threads);
void cpu_threads_stop(struct cpu_threads *threads);

int thread_start_on(int cpu, pthread_t *thread, void *(*run)(void *argument), void *argument,
		    struct error *error);

/* Waits until the CPUs that have been woken have stopped their ticks, and halted. */
void let_cpus_fall_asleep(void);

#endif

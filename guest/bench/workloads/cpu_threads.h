/* SPDX-License-Identifier: GPL-2.0-only */
/* What the workloads that measure broadcasts share: threads on the other CPUs, which sleep or spin. */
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
	cpu_set_t cpus; /* all that we may use */
	int caller_cpu; /* the caller's */

	struct cpu_thread each[CPU_SETSIZE];
	unsigned int count;
	atomic_uint started, spinning;
	atomic_bool must_stop;
};

/* Keeps the caller on its CPU, until cpu_threads_unpin_caller(). */
int cpu_threads_pin_caller(struct cpu_threads *threads, struct error *error);
void cpu_threads_unpin_caller(const struct cpu_threads *threads);

/* Puts a thread on each other CPU, where it goes to sleep. cpu_threads_stop() follows, even a failure. */
int cpu_threads_start(struct cpu_threads *threads, struct error *error);
/* Returns once they all spin. */
void cpu_threads_spin(struct cpu_threads *threads);
void cpu_threads_stop(struct cpu_threads *threads);

int thread_start_on(int cpu, pthread_t *thread, void *(*run)(void *argument), void *argument,
		    struct error *error);

/* Waits until the CPUs that have been woken have stopped their ticks, and halted. */
void let_cpus_fall_asleep(void);

/* The root of a mount of the file system @type that no one else sees, or -1 with errno. */
int mount_privately(const char *type);

#endif

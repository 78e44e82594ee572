/* SPDX-License-Identifier: GPL-2.0-only */
/* What the workloads that measure broadcasts share: threads on the other CPUs, which sleep or spin. */
#ifndef GUEST_BENCH_WORKLOADS_CROWD_H
#define GUEST_BENCH_WORKLOADS_CROWD_H

#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <stdatomic.h>

#include "shared/lib/error.h"

struct member {
	struct crowd *crowd;
	pthread_t thread;
	sem_t gate;
};

struct crowd {
	cpu_set_t cpus; /* all that we may use */
	int home; /* the caller's */

	struct member members[CPU_SETSIZE];
	unsigned int count;
	atomic_uint arrived, spinning;
	atomic_bool dismissed;
};

/* Keeps the caller on its CPU, until crowd_unpin(). */
int crowd_pin(struct crowd *crowd, struct error *error);
void crowd_unpin(const struct crowd *crowd);

/* Puts a thread on each other CPU, where it goes to sleep. crowd_dismiss() follows, even a failure. */
int crowd_gather(struct crowd *crowd, struct error *error);
/* Returns once they all spin. */
void crowd_spin(struct crowd *crowd);
void crowd_dismiss(struct crowd *crowd);

int thread_start_on(int cpu, pthread_t *thread, void *(*run)(void *argument), void *argument,
		    struct error *error);

/* Waits until the CPUs that have been woken have stopped their ticks, and halted. */
void let_cpus_fall_asleep(void);

/* The root of a mount of the file system @type that no one else sees, or -1 with errno. */
int mount_privately(const char *type);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/workloads/crowd.h"

#include <errno.h>
#include <sys/mount.h>
#include <unistd.h>

#define SETTLE_MICROSECONDS 20000
#define POLL_MICROSECONDS   1000
/* The C library keeps hundreds of these for reuse. Unmapping one would wake every CPU. */
#define STACK_SIZE (64 * 1024)

static cpu_set_t only(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	return set;
}

int crowd_pin(struct crowd *crowd, struct error *error)
{
	cpu_set_t home = only(crowd->home = sched_getcpu());

	if (sched_getaffinity(0, sizeof(crowd->cpus), &crowd->cpus) ||
	    sched_setaffinity(0, sizeof(home), &home))
		return error_errno(error, "cannot stay on one CPU");
	return 0;
}

void crowd_unpin(const struct crowd *crowd)
{
	sched_setaffinity(0, sizeof(crowd->cpus), &crowd->cpus);
}

int thread_start_on(int cpu, pthread_t *thread, void *(*run)(void *argument), void *argument,
		    struct error *error)
{
	cpu_set_t set = only(cpu);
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
	struct member *member = argument;
	struct crowd *crowd = member->crowd;

	crowd->arrived++;
	TEMP_FAILURE_RETRY(sem_wait(&member->gate));
	crowd->spinning++;
	/* No PAUSE, which would tell the host that this vCPU can be set aside. */
	while (!crowd->dismissed)
		;
	return NULL;
}

/*
 * Sleepers come and go one at a time. The timer ticks of hundreds of vCPUs that are awake at once
 * leave a small host no time for anything else, so that none of them gets back to sleep.
 */
int crowd_gather(struct crowd *crowd, struct error *error)
{
	crowd->count = 0;
	crowd->arrived = 0;
	crowd->spinning = 0;
	crowd->dismissed = false;

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		struct member *member = &crowd->members[crowd->count];

		if (!CPU_ISSET(cpu, &crowd->cpus) || cpu == crowd->home)
			continue;
		member->crowd = crowd;
		sem_init(&member->gate, 0, 0);
		if (thread_start_on(cpu, &member->thread, sleep_then_spin, member, error))
			return -1;
		crowd->count++;
		while (crowd->arrived < crowd->count)
			usleep(POLL_MICROSECONDS);
	}
	return 0;
}

void crowd_spin(struct crowd *crowd)
{
	for (unsigned int i = 0; i < crowd->count; i++)
		sem_post(&crowd->members[i].gate);
	while (crowd->spinning < crowd->count)
		usleep(POLL_MICROSECONDS);
}

void crowd_dismiss(struct crowd *crowd)
{
	crowd->dismissed = true;
	while (crowd->count) {
		struct member *member = &crowd->members[--crowd->count];

		sem_post(&member->gate);
		pthread_join(member->thread, NULL);
	}
}

void let_cpus_fall_asleep(void)
{
	usleep(SETTLE_MICROSECONDS);
}

int mount_privately(const char *type)
{
	int context = fsopen(type, FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -1;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return root;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/workloads/crowd.h"

#include <errno.h>
#include <sys/mount.h>
#include <unistd.h>

#define SETTLE_MICROSECONDS 20000
#define POLL_MICROSECONDS   1000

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
	pthread_attr_setaffinity_np(&attributes, sizeof(set), &set);
	errno = pthread_create(thread, &attributes, run, argument);
	pthread_attr_destroy(&attributes);
	return errno ? error_errno(error, "cannot start a thread") : 0;
}

static void *sleep_then_spin(void *argument)
{
	struct crowd *crowd = argument;

	crowd->arrived++;
	pthread_rwlock_rdlock(&crowd->gate);
	pthread_rwlock_unlock(&crowd->gate);
	crowd->spinning++;
	/* No PAUSE, which would tell the host that this vCPU can be set aside. */
	while (!crowd->dismissed)
		;
	return NULL;
}

int crowd_gather(struct crowd *crowd, struct error *error)
{
	crowd->count = 0;
	crowd->arrived = 0;
	crowd->spinning = 0;
	crowd->dismissed = false;
	pthread_rwlock_init(&crowd->gate, NULL);
	pthread_rwlock_wrlock(&crowd->gate);

	for (int cpu = 0; cpu < CPU_SETSIZE; cpu++) {
		if (!CPU_ISSET(cpu, &crowd->cpus) || cpu == crowd->home)
			continue;
		if (thread_start_on(cpu, &crowd->threads[crowd->count], sleep_then_spin, crowd,
				    error))
			return -1;
		crowd->count++;
	}
	while (crowd->arrived < crowd->count)
		usleep(POLL_MICROSECONDS);
	return 0;
}

void crowd_spin(struct crowd *crowd)
{
	pthread_rwlock_unlock(&crowd->gate);
	while (crowd->spinning < crowd->count)
		usleep(POLL_MICROSECONDS);
}

void crowd_dismiss(struct crowd *crowd)
{
	crowd->dismissed = true;
	if (!crowd->spinning && crowd->count)
		pthread_rwlock_unlock(&crowd->gate);
	while (crowd->count)
		pthread_join(crowd->threads[--crowd->count], NULL);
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

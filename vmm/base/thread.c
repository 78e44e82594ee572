// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/base/thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/size.h"

/* Below a transparent huge page, which would make the whole stack resident. */
#define STACK_SIZE (256 * KIB)

struct launch {
	const char *name;
	void (*run)(void *context);
	void *context;
	pid_t id;
	sem_t started;
};

static void *enter_thread(void *argument)
{
	struct launch *launch = argument;
	void (*run)(void *context) = launch->run;
	void *context = launch->context;

	pthread_setname_np(pthread_self(), launch->name);
	launch->id = gettid();
	sem_post(&launch->started);
	run(context);
	/* Its id stays valid for signals, and the sandbox need not let threads end. */
	for (;;)
		pause();
	return NULL;
}

pid_t thread_start(const char *name, void (*run)(void *context), void *context, struct error *error)
{
	struct launch launch = { .name = name, .run = run, .context = context };
	pthread_attr_t attributes;
	pthread_t thread;

	sem_init(&launch.started, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	errno = pthread_create(&thread, &attributes, enter_thread, &launch);
	if (errno)
		return error_errno(error, "cannot start the thread %s", name);
	pthread_attr_destroy(&attributes);

	/* A thread's first system calls must be over before the sandbox forbids them. */
	while (sem_wait(&launch.started))
		continue;
	return launch.id;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/base/thread.h"

#include <errno.h>
#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/size.h"

/* Smaller than a transparent huge page, which would make the whole stack resident. */
#define STACK_SIZE (256 * KIB)

struct thread_arguments {
	const char *name;
	void (*run)(void *context);
	void *context;
	pid_t id;
	sem_t started;
};

static void *enter_thread(void *opaque)
{
	struct thread_arguments *arguments = opaque;
	void (*run)(void *context) = arguments->run;
	void *context = arguments->context;

	pthread_setname_np(pthread_self(), arguments->name);
	arguments->id = gettid();
	sem_post(&arguments->started);
	run(context);
	/*
	 * The thread never exits, so its id stays valid for signals, and the sandbox can forbid
	 * exit().
	 */
	for (;;)
		pause();
	return NULL;
}

pid_t thread_start(const char *name, void (*run)(void *context), void *context, struct error *error)
{
	struct thread_arguments arguments = { .name = name, .run = run, .context = context };
	pthread_attr_t attributes;
	pthread_t thread;

	sem_init(&arguments.started, 0, 0);
	pthread_attr_init(&attributes);
	pthread_attr_setstacksize(&attributes, STACK_SIZE);
	errno = pthread_create(&thread, &attributes, enter_thread, &arguments);
	if (errno)
		return error_errno(error, "cannot start the thread %s", name);
	pthread_attr_destroy(&attributes);

	/* A thread's first system calls must be over before the sandbox forbids them. */
	while (sem_wait(&arguments.started))
		continue;
	return arguments.id;
}

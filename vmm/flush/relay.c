// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/relay.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>

#include "shared/lib/error.h"

struct relay {
	struct helper_vcpu *helper;
	pthread_t thread;

	pthread_mutex_t lock; /* guards all below, and is not held during a flush */
	pthread_cond_t wanted, done;
	struct vcpu_set next_targets;
	uint64_t requested, started, finished; /* flushes, by number */
	bool failed; /* for good, so that a caller that wakes late cannot miss it */
	bool stopping;
};

/* Called with the lock held, which it drops for the flush. */
static void flush_next(struct relay *relay)
{
	struct vcpu_set targets = relay->next_targets;
	int result;

	relay->next_targets = (struct vcpu_set){ 0 };
	relay->started++;
	pthread_mutex_unlock(&relay->lock);

	result = helper_vcpu_flush(relay->helper, &targets);

	pthread_mutex_lock(&relay->lock);
	if (result)
		relay->failed = true;
	relay->finished = relay->started;
	pthread_cond_broadcast(&relay->done);
}

static void *relay_thread(void *argument)
{
	struct relay *relay = argument;

	pthread_mutex_lock(&relay->lock);
	while (!relay->stopping) {
		if (relay->requested > relay->started)
			flush_next(relay);
		else
			pthread_cond_wait(&relay->wanted, &relay->lock);
	}
	pthread_mutex_unlock(&relay->lock);
	return NULL;
}

int relay_flush(struct relay *relay, const struct vcpu_set *targets, bool *shared)
{
	uint64_t ticket;
	bool failed;

	pthread_mutex_lock(&relay->lock);
	/* A flush under way may be older than the caller's page-table writes: take the next. */
	ticket = relay->started + 1;
	*shared = relay->requested == ticket;
	relay->requested = ticket;
	vcpu_set_merge(&relay->next_targets, targets);
	pthread_cond_signal(&relay->wanted);
	while (relay->finished < ticket)
		pthread_cond_wait(&relay->done, &relay->lock);
	failed = relay->failed;
	pthread_mutex_unlock(&relay->lock);
	return failed ? -1 : 0;
}

/* The process's signals are for the VMM's own threads. */
static int start_thread_without_signals(struct relay *relay)
{
	sigset_t all, before;
	int result;

	sigfillset(&all);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	result = pthread_create(&relay->thread, NULL, relay_thread, relay);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	return result;
}

struct relay *relay_create(struct helper_vcpu *helper, struct error *error)
{
	struct relay *relay = malloc(sizeof(*relay));

	if (relay) {
		*relay = (struct relay){
			.helper = helper,
			.lock = PTHREAD_MUTEX_INITIALIZER,
			.wanted = PTHREAD_COND_INITIALIZER,
			.done = PTHREAD_COND_INITIALIZER,
		};
		errno = start_thread_without_signals(relay);
		if (!errno)
			return relay;
	}
	error_errno(error, "cannot start the helper vCPU's thread");
	free(relay);
	return NULL;
}

void relay_destroy(struct relay *relay)
{
	if (!relay)
		return;
	pthread_mutex_lock(&relay->lock);
	relay->stopping = true;
	pthread_cond_signal(&relay->wanted);
	pthread_mutex_unlock(&relay->lock);
	pthread_join(relay->thread, NULL);
	free(relay);
}

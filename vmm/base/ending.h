/* SPDX-License-Identifier: GPL-2.0-only */
/* How a run ends. Any thread may say so; the first word counts, and wakes the main thread. */
#ifndef PVFLUSH_VMM_BASE_ENDING_H
#define PVFLUSH_VMM_BASE_ENDING_H

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>

#include "shared/lib/error.h"

enum ending_kind {
	ENDING_NONE,
	ENDING_CLEAN,
	ENDING_FAILURE,
	ENDING_TIMEOUT,
	ENDING_SIGNAL,
};

struct ending {
	int event_fd; /* written at each change, and by whatever else the main thread waits for */
	pthread_mutex_t lock;
	/* Stored after the two below, which a thread that has seen it may read without the lock. */
	_Atomic enum ending_kind kind;
	int signal;
	struct error reason;
	bool panicked;
};

int ending_init(struct ending *ending, struct error *error);

/* After a panic, a clean ending is a failure, with the panic as its reason. */
void ending_set(struct ending *ending, enum ending_kind kind, const char *format, ...)
	__attribute__((format(printf, 3, 4)));
void ending_set_signal(struct ending *ending, int signal);

/* Does not end the run, since the guest may go on to save a crash dump. */
void ending_note_panic(struct ending *ending, const char *message);

static inline bool ending_reached(const struct ending *ending)
{
	return ending->kind != ENDING_NONE;
}

#endif

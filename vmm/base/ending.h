/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Records how a run ends. Any thread may end the run, which wakes the main thread. The first ending
 * stands, with two exceptions: a clean ending gives way to any other, and a signal overrides all
 * other kinds.
 */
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
	int event_fd; /* wakes the main thread: at each change, and when output has drained */
	pthread_mutex_t lock;
	/* kind is stored after signal and reason, so a thread that has seen it needs no lock. */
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

/* Makes a later ending a failure. The run goes on, since the guest may save a crash dump. */
void ending_note_panic(struct ending *ending, const char *message);

static inline bool ending_reached(const struct ending *ending)
{
	return ending->kind != ENDING_NONE;
}

#endif

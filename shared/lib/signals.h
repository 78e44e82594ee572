/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Signals are held back while there is something to clean up, and read from a descriptor. SIGHUP,
 * SIGINT, SIGQUIT and SIGTERM ask us to stop; the first of them takes effect in signals_finish(),
 * after the clean-up. SIGUSR1 and SIGWINCH are only reported. For programs with one thread.
 */
#ifndef SHARED_LIB_SIGNALS_H
#define SHARED_LIB_SIGNALS_H

#include <stdbool.h>

/* Starts to hold signals back. Returns the descriptor to poll, which is the same on each call. */
int signals_hold(void);

bool signals_are_held(void);
/* Undoes signals_hold(), once nothing is left to clean up. Calls signals_finish() first. */
void signals_release(void);

/* The next signal that has arrived, or 0. */
int signals_next(void);

/* The first signal that asked us to stop, or 0. It reads all that have arrived. */
int signals_stop_request(void);
/* Acts as if @signal_number had asked us to stop. */
void signals_request_stop(int signal_number);

/* Dies by the signal that asked us to stop, if one did, so that the caller's shell knows. */
void signals_finish(void);

#endif

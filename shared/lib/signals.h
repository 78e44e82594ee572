/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Signals are held back while there is something to clean up, and read from a descriptor. One
 * that asks us to stop takes effect in signals_finish(), once all is tidy.
 */
#ifndef SHARED_LIB_SIGNALS_H
#define SHARED_LIB_SIGNALS_H

#include <stdbool.h>

/* Returns the descriptor to poll; the same one each time. */
int signals_hold(void);

bool signals_are_held(void);
/* Undoes signals_hold(), when there is nothing to clean up any more. It may not return. */
void signals_release(void);

/* The next signal that has arrived, or 0. */
int signals_next(void);

/* The first signal that asked us to stop, or 0. It reads all that have arrived. */
int signals_stop_request(void);
void signals_request_stop(int signal_number);

/* Dies by the signal that asked us to stop, if one did, so that the caller's shell knows. */
void signals_finish(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Keeps a recorder counting for a time, or while a command runs. */
#ifndef CLI_PROFILE_WATCH_H
#define CLI_PROFILE_WATCH_H

#include "cli/profile/recorder.h"

/*
 * Both start the recorder, and leave it to the caller to stop. A signal that ends the watch is
 * left with signals_stop_request().
 */

/* With 0 seconds, only a signal ends it. */
int watch_for(struct recorder *recorder, double seconds, struct error *error);
/* @output becomes its stdout. Returns its status as a shell gives it, or -1 if it did not start. */
int watch_command(struct recorder *recorder, char *const *argv, int output, struct error *error);

#endif

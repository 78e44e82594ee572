/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Keeps a recorder counting for a time, or while a command runs. Both functions start the recorder,
 * and the caller stops it. After a signal has ended the watch, signals_stop_request() returns that
 * signal.
 */
#ifndef CLI_PROFILE_WATCH_H
#define CLI_PROFILE_WATCH_H

#include "cli/profile/recorder.h"

/* With 0 seconds, only a signal ends it. */
int watch_for(struct recorder *recorder, double seconds, struct error *error);
/*
 * @output becomes the command's stdout. Returns its status as a shell would, or -1 if it did not
 * start.
 */
int watch_command(struct recorder *recorder, char *const *argv, int output, struct error *error);

#endif

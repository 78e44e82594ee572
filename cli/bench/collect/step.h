/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs one step of "pvflush collect" as a child process, ends it on time, and keeps its last
 * messages.
 */
#ifndef CLI_BENCH_COLLECT_STEP_H
#define CLI_BENCH_COLLECT_STEP_H

#include <jansson.h>

#include "shared/lib/strings.h"

/* A step that is told to end has this many seconds to save what it has. */
#define STEP_GRACE_SECONDS 10

/*
 * Runs @argv with its stdout in the file @output, until it ends, a signal asks us to stop, or
 * clock_seconds() reaches @deadline. Its stderr is copied to ours, and the last lines are added to
 * the array @messages. Returns its status, or STATUS_TIMEOUT if it ran out of time.
 */
int step_run(const struct strings *argv, const char *output, double deadline, json_t *messages);

#endif

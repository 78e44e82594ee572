/* SPDX-License-Identifier: GPL-2.0-only */
/* A program that "pvflush collect" runs: it ends on time, and what it said is kept. */
#ifndef CLI_BENCH_COLLECT_STEP_H
#define CLI_BENCH_COLLECT_STEP_H

#include <jansson.h>

#include "shared/lib/strings.h"

/* A step that is told to end has this many seconds to save what it has. */
#define STEP_GRACE_SECONDS 10

/*
 * Runs @argv with its stdout in the file @output, until @deadline on clock_seconds() or a signal.
 * Its stderr goes to ours, and the last lines of that to the array @messages too. Returns its
 * status, which is STATUS_TIMEOUT if it met the deadline.
 */
int step_run(const struct strings *argv, const char *output, double deadline, json_t *messages);

#endif

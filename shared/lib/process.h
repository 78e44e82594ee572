/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef SHARED_LIB_PROCESS_H
#define SHARED_LIB_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/*
 * Starts @argv with @input and @output as its stdin and stdout. It dies with us, and has a
 * session of its own, so that a terminal's signals reach us alone.
 */
pid_t process_start(const struct strings *argv, int input, int output, struct error *error);

/*
 * Runs a tool to its end. If it fails, @error has its status and no message. A signal that asks us
 * to stop first ends the tool and all that it has started.
 */
int process_run(const struct strings *argv, struct error *error);

/*
 * The same, and *@output is what it printed, less the last newline. That is the caller's to free
 * even after a failure. Its stderr is ours unless @quiet.
 */
int process_capture(const char *const *argv, bool quiet, char **output, struct error *error);

/* Whether "@program --version" succeeds. */
bool process_is_installed(const char *program);

/* A wait status as a shell gives it. */
int process_status(int wait_status);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs other programs. Each child is killed when we die, and has a session of its own, so that a
 * terminal's signals reach us alone.
 */
#ifndef SHARED_LIB_PROCESS_H
#define SHARED_LIB_PROCESS_H

#include <stdbool.h>
#include <sys/types.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/* Starts @argv with @input and @output as its stdin and stdout. Returns its process id, or -1. */
pid_t process_start(const struct strings *argv, int input, int output, struct error *error);

/*
 * Runs @argv to its end. If the program fails, @error has its status and no message. If a signal
 * asks us to stop meanwhile, the program and all that it has started are ended.
 */
int process_run(const struct strings *argv, struct error *error);

/*
 * As process_run(), and stores the program's output, less the last newline, in *@output. The caller
 * frees *@output even after a failure. With @quiet, the program's stderr is thrown away.
 */
int process_capture(const char *const *argv, bool quiet, char **output, struct error *error);

/* Runs in the child just before the program starts. Unless it returns 0, the program does not. */
typedef int process_confine(void);

/* As a quiet process_capture(), for a program that is not trusted. */
int process_capture_confined(const char *const *argv, process_confine *confine, char **output,
			     struct error *error);

/* Whether "@program --version" succeeds. */
bool process_is_installed(const char *program);

/* Turns a status from wait() into a shell's: the exit code, or 128 plus the signal. */
int process_status(int wait_status);

#endif

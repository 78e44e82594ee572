/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Starts the user's command, with the user and the environment of the plan, in a session of its own.
 * A command that cannot be run exits with 126 or 127, as in a shell.
 */
#ifndef GUEST_INIT_COMMAND_H
#define GUEST_INIT_COMMAND_H

#include <sys/types.h>

#include "guest/init/plan.h"

/* The descriptors are init's ends of the command's streams. Each is non-blocking, or -1 once closed. */
struct command {
	pid_t pid;
	int input;
	int output;
	int errors;
};

/* Starts the command on pipes, or on a pseudo-terminal if the plan says so. 0, or -1 with errno. */
int command_start(struct command *command, const struct plan *plan);
/* Runs the command on the console to its end. Returns its status as a shell gives it, or -1 with errno. */
int command_run_on_console(const struct plan *plan);

#endif

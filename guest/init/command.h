/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_INIT_COMMAND_H
#define GUEST_INIT_COMMAND_H

#include <sys/types.h>

#include "guest/init/plan.h"

/* The user's command, and init's ends of its streams: non-blocking, or -1 once closed. */
struct command {
	pid_t pid;
	int input;
	int output;
	int errors;
};

/* 0, or -1 with errno. A command that cannot be run exits with 126 or 127, as in a shell. */
int command_start(struct command *command, const struct plan *plan);
/* Returns its status as a shell gives it, or -1 with errno. */
int command_run_on_console(const struct plan *plan);

#endif

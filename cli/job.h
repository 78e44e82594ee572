/* SPDX-License-Identifier: GPL-2.0-only */
/* One boot of a guest, from the user's description to an exit status. */
#ifndef CLI_JOB_H
#define CLI_JOB_H

#include <stdbool.h>
#include <stddef.h>

#include "cli/machine.h"

struct job {
	/* Empty to boot the machine's own initrd, with the console on our stdin and stdout. */
	struct strings command;
	struct strings environment;
	struct strings files; /* copied as with --copy */
	bool terminal; /* the command gets a pseudo-terminal that stands for ours */
	bool is_lab; /* the command is a VMM or the like, so our signals are meant for it */

	/* If set, this takes the command's stdout, and its stdin is empty. */
	void (*take_output)(void *context, const char *data, size_t size);
	void *context;
};

/*
 * Returns the command's status, or one of ours. After a signal that asks us to stop, it returns
 * with the VM gone and signals_stop_request() set.
 */
int job_run(const struct machine *machine, const struct job *job);

/* The environment that a command in a guest starts with. */
void job_set_guest_environment(struct job *job);
void job_free(struct job *job);

#endif

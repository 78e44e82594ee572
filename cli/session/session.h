/* SPDX-License-Identifier: GPL-2.0-only */
/* Watches over the process that runs a VM: its streams, its time limit and our signals. */
#ifndef CLI_SESSION_SESSION_H
#define CLI_SESSION_SESSION_H

#include "cli/job.h"

struct outcome {
	int process_status; /* of the launcher's process, as a shell gives it */
	int command_status; /* -1 if the guest reported none */
	bool command_started;
	bool timed_out;
	bool broken; /* we ended the VM for a cause that has been reported */
};

/* Returns once the process has ended. Zero @timeout stands for none. */
void session_run(const struct strings *argv, const struct job *job, double timeout,
		 bool takes_sigusr1, struct outcome *outcome);

#endif

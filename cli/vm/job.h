/* SPDX-License-Identifier: GPL-2.0-only */
/* One boot of a guest, from the user's description to its end. */
#ifndef CLI_VM_JOB_H
#define CLI_VM_JOB_H

#include "cli/vm/machine.h"

/*
 * If the command fails, @error has its status and no message. After a signal that asks us to stop,
 * this returns with the VM gone and signals_stop_request() set.
 */
int job_run(const struct machine *given, const struct job *job, struct error *error);

void job_free(struct job *job);

#endif

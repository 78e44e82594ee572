/* SPDX-License-Identifier: GPL-2.0-only */
/* Watches over the process that runs a VM: its streams, its time limit, our signals, its end. */
#ifndef CLI_VM_SESSION_SESSION_H
#define CLI_VM_SESSION_SESSION_H

#include "cli/vm/launch/launcher.h"

/* Returns once @argv has ended. If the job's command fails, @error has its status alone. */
int session_run(const struct machine *machine, const struct boot *boot, const struct job *job,
		const struct strings *argv, struct error *error);

#endif

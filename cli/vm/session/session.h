/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Runs the process of one VM to its end. A session relays the command's streams, keeps the time
 * limit, acts on our signals, restores the terminal, and works out why the VM ended.
 */
#ifndef CLI_VM_SESSION_SESSION_H
#define CLI_VM_SESSION_SESSION_H

#include "cli/vm/launch/launcher.h"

/* Returns once @argv has ended. If the job's command fails, @error has its status and no message. */
int session_run(const struct machine *machine, const struct boot *boot, const struct job *job,
		const struct strings *argv, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One boot of a guest, from its description to its end: checking the inputs, finding the kernel,
 * packing the initramfs, starting the VMM on the machine's host, and relaying the command's streams.
 */
#ifndef CLI_VM_JOB_H
#define CLI_VM_JOB_H

#include "cli/vm/machine.h"

/*
 * Runs @job on the machine @given, which must have its launcher, host, kernel, vCPUs and memory. For
 * a dry run, it prints the VMM's command line instead. If the job's command fails, @error has that
 * command's status and no message. After a signal that asks us to stop, this returns once the VM is
 * gone, and signals_stop_request() names the signal.
 */
int job_run(const struct machine *given, const struct job *job, struct error *error);

void job_free(struct job *job);

#endif

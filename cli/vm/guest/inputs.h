/* SPDX-License-Identifier: GPL-2.0-only */
/* Checks the files that a machine names, before anything is fetched, built or copied. */
#ifndef CLI_VM_GUEST_INPUTS_H
#define CLI_VM_GUEST_INPUTS_H

#include "cli/vm/machine.h"

/*
 * Refuses an input that is missing, of the wrong kind or too large, and an output that would
 * overwrite an input. It leaves the contents of a kernel or a disk for the VMM to judge.
 */
int inputs_check(const struct machine *machine, const struct job *job, struct error *error);

#endif

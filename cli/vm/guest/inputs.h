/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_VM_GUEST_INPUTS_H
#define CLI_VM_GUEST_INPUTS_H

#include "cli/vm/machine.h"

/*
 * Refuses files of the wrong kind or size, before anything is fetched, built or copied. What a
 * kernel or a disk holds is for the VMM to judge.
 */
int inputs_check(const struct machine *machine, const struct job *job, struct error *error);

#endif

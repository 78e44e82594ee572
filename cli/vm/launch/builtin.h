/* SPDX-License-Identifier: GPL-2.0-only */
/* The launcher of our own VMM, pvflush-vmm. */
#ifndef CLI_VM_LAUNCH_BUILTIN_H
#define CLI_VM_LAUNCH_BUILTIN_H

#include "cli/vm/launch/launcher.h"

extern const struct launcher launcher_builtin;

/*
 * Has pvflush-vmm check the files and sizes of @boot, whichever launcher is to run it. That needs no
 * KVM, so bad input is refused at once, and in the same words under every VMM.
 */
int builtin_validate(const struct machine *machine, const struct boot *boot, struct error *error);

#endif

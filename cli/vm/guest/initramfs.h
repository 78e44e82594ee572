/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_VM_GUEST_INITRAMFS_H
#define CLI_VM_GUEST_INITRAMFS_H

#include "cli/vm/guest/kernel.h"
#include "cli/vm/launch/launcher.h"

/*
 * Writes @boot's initrd: the user's own, if any, then init, BusyBox, the modules, the copies and
 * the plan that runs @job.
 */
int initramfs_write(const struct machine *machine, const struct kernel *kernel,
		    const struct boot *boot, const struct job *job, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Packs the initramfs from which a guest boots when it has a command to run. */
#ifndef CLI_VM_GUEST_INITRAMFS_H
#define CLI_VM_GUEST_INITRAMFS_H

#include "cli/vm/guest/kernel.h"
#include "cli/vm/launch/launcher.h"

/*
 * Writes the file @boot->initrd. It holds the user's own initrd, if there is one, and then an
 * archive with our init, BusyBox, the modules, the copies, and the plan that tells init to run @job.
 * Fails, and advises a size, if the machine has too little memory to unpack all that.
 */
int initramfs_write(const struct machine *machine, const struct kernel *kernel,
		    const struct boot *boot, const struct job *job, struct error *error);

#endif

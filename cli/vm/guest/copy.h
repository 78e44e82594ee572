/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_VM_GUEST_COPY_H
#define CLI_VM_GUEST_COPY_H

#include "cli/vm/guest/cpio.h"
#include "cli/vm/machine.h"

/* Refuses a @path that cannot be copied. */
int copy_check(const char *path, struct error *error);

/*
 * Makes each of the machine's copies, and of @more, mean in the guest what it means on the host.
 * Adds the file or tree, the directories and links on the way to it, the files that its links lead
 * to, and the libraries and interpreters of its programs. A notice names what has to stay behind.
 */
int copy_from_host(struct cpio *cpio, const struct machine *machine, const struct strings *more,
		   struct error *error);

#endif

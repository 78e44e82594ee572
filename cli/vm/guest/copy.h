/* SPDX-License-Identifier: GPL-2.0-only */
/* Puts the host's files and trees that --copy names into the initramfs, at their own paths. */
#ifndef CLI_VM_GUEST_COPY_H
#define CLI_VM_GUEST_COPY_H

#include "cli/vm/guest/cpio.h"
#include "cli/vm/machine.h"

/* Refuses a @path that cannot be copied. */
int copy_check(const char *path, struct error *error);

/*
 * Adds each path of @machine's copies and of @more: the file or tree, and the directories and links
 * on the way to it. A link within a tree stays a link. From outside the trees, the only
 * contents that a link can bring along are those of a library or an interpreter that a program needs.
 *
 * Unless the machine has a root, the libraries and interpreters of programs are added too, and a
 * notice names each library, interpreter and link target that the guest will lack.
 */
int copy_from_host(struct cpio *cpio, const struct machine *machine, const struct strings *more,
		   struct error *error);

#endif

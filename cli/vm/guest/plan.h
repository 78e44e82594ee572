/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Writes the plan, which tells the guest's init what to set up and which command to run. The plan is
 * a directory of the initramfs, with a file for each list that shared/protocol/plan.h describes.
 */
#ifndef CLI_VM_GUEST_PLAN_H
#define CLI_VM_GUEST_PLAN_H

#include "cli/vm/guest/cpio.h"
#include "cli/vm/launch/launcher.h"

/*
 * Adds every list except the two lists of modules. Call it last: init takes the presence of the
 * command's list as proof that the whole archive was unpacked.
 */
int plan_add(struct cpio *cpio, const struct machine *machine, const struct boot *boot,
	     const struct job *job, struct error *error);

/* Adds @list as the file @path, with a NUL after each string. */
int plan_add_list(struct cpio *cpio, const char *path, const struct strings *list,
		  struct error *error);

/* Whether this machine's @path lies within a share. The root and a share of "/" do not count. */
bool plan_shares_path(const struct vm_config *vm, const char *path);

/* The id of the user who runs the command, or 0 if only the guest can tell. */
unsigned int plan_user_id(const struct machine *machine);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the guest's init what to set up and run, in the lists of shared/protocol/plan.h. */
#ifndef CLI_VM_GUEST_PLAN_H
#define CLI_VM_GUEST_PLAN_H

#include "cli/vm/guest/cpio.h"
#include "cli/vm/launch/launcher.h"

/* Adds all lists but those of modules. Nothing may follow them in the archive. */
int plan_add(struct cpio *cpio, const struct machine *machine, const struct boot *boot,
	     const struct job *job, struct error *error);

int plan_add_list(struct cpio *cpio, const char *path, const struct strings *list,
		  struct error *error);

/* Whether a share brings the host's @path. The root does not count, nor a share of all "/". */
bool plan_shares_path(const struct vm_config *vm, const char *path);

/* The number of the user that runs the command; 0 if only the guest can tell. */
unsigned int plan_user_id(const struct machine *machine);

#endif

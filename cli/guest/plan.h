/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the guest's init what to set up and run, in the lists of shared/abi/plan.h. */
#ifndef CLI_GUEST_PLAN_H
#define CLI_GUEST_PLAN_H

#include "cli/guest/cpio.h"
#include "cli/launch/launcher.h"

/* Adds all lists but those of modules. Nothing may follow them in the archive. */
int plan_add(struct cpio *cpio, const struct machine *machine, const struct boot *boot,
	     const struct job *job, struct error *error);

int plan_add_list(struct cpio *cpio, const char *path, const struct strings *list,
		  struct error *error);

#endif

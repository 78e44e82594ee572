/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Adds to the guest's root what programs expect of any Linux system: the mounts below /dev, public
 * directories, BusyBox's commands, accounts, a host name and the loopback interface.
 */
#ifndef GUEST_INIT_POPULATE_H
#define GUEST_INIT_POPULATE_H

#include "guest/init/plan.h"
#include "shared/lib/error.h"

/* Adds only what the root lacks. Call it before the shares are mounted, or it would write to the host. */
int populate_root(const struct plan *plan, struct error *error);

#endif

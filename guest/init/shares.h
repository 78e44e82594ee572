/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's directories in the guest. */
#ifndef GUEST_INIT_SHARES_H
#define GUEST_INIT_SHARES_H

#include "guest/init/plan.h"
#include "shared/lib/error.h"

/* From here on, a file that init made might be made on the host. */
int shares_mount(const struct plan *plan, struct error *error);

/* Starts a process that keeps the servers of the shares and the root from running out of files. */
int shares_start_trimming(const struct plan *plan, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Mounts the host's shared directories in the guest, and keeps their servers within their limits. */
#ifndef GUEST_INIT_SHARES_H
#define GUEST_INIT_SHARES_H

#include "guest/init/plan.h"
#include "shared/lib/error.h"

/* Mounts each share at its path on the host. A file that init makes afterwards may land on the host. */
int shares_mount(const struct plan *plan, struct error *error);

/* Starts a process that keeps the servers of the shares and the root from running out of descriptors. */
int shares_start_trimming(const struct plan *plan, struct error *error);

#endif

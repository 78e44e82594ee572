/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a bare initramfs into a system that can run a command. */
#ifndef GUEST_INIT_SYSTEM_H
#define GUEST_INIT_SYSTEM_H

#include "guest/init/plan.h"

/* Each returns -1 on failure, and system_failure() then says what failed. */

/* Does the least that is needed to reach the host. Returns the channel's descriptor. */
int system_open_channel(const struct plan *plan);
/* Does the rest. */
int system_prepare(const struct plan *plan);

const char *system_failure(void);

#endif

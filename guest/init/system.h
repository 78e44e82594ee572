/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns a bare initramfs into a system that can run a command. */
#ifndef GUEST_INIT_SYSTEM_H
#define GUEST_INIT_SYSTEM_H

#include "guest/init/plan.h"
#include "shared/protocol/channel.h"
#include "shared/lib/error.h"

/* Mounts /dev, loads the channel's modules and opens the channel, so that errors can reach the host. */
int system_open_channel(struct channel *channel, const struct plan *plan, struct error *error);
/*
 * Starts the CPUs, loads the other modules, sets up the root and the shares, and enters the working
 * directory. @channel is NULL if no host serves one.
 */
int system_prepare(const struct plan *plan, struct channel *channel, struct error *error);

#endif

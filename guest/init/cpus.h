/* SPDX-License-Identifier: GPL-2.0-only */
/* Starts the CPUs that the kernel was told to leave alone while it booted. */
#ifndef GUEST_INIT_CPUS_H
#define GUEST_INIT_CPUS_H

#include "shared/protocol/channel.h"
#include "shared/lib/error.h"

/* If that is slow, it tells the host of its progress, unless @channel is NULL. */
int cpus_start(struct channel *channel, struct error *error);

#endif

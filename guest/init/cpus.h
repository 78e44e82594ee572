/* SPDX-License-Identifier: GPL-2.0-only */
/* Starts the CPUs that the kernel was told to leave alone while it booted. */
#ifndef GUEST_INIT_CPUS_H
#define GUEST_INIT_CPUS_H

#include "shared/protocol/channel.h"
#include "shared/lib/error.h"

/* Brings every CPU on line. If that takes long, the host hears of the progress. @channel may be NULL. */
int cpus_start(struct channel *channel, struct error *error);

#endif

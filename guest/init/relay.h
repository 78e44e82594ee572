/* SPDX-License-Identifier: GPL-2.0-only */
/* Carries a command's streams and signals over the channel. */
#ifndef GUEST_INIT_RELAY_H
#define GUEST_INIT_RELAY_H

#include "shared/protocol/channel.h"
#include "guest/init/command.h"

/*
 * Returns the command's status once it has ended and all of its output is queued, or once the host
 * asks for the end. Processes that are left are killed. @signals is a signalfd for all signals.
 * @input_size is the most input to ask the host for at a time.
 */
int relay_run(struct channel *channel, struct command *command, int signals, uint32_t input_size);

/*
 * Advances the guest's clock to the host's. A clock that was read from an RTC can be a second
 * behind. A new file on a share would then be dated in the future, which upsets make.
 */
void relay_set_clock(struct channel *channel);

/* Sends what is queued, and waits until the host has seen it. */
void relay_finish(struct channel *channel);

#endif

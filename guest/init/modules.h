/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's modules on demand, for modprobe. */
#ifndef GUEST_INIT_MODULES_H
#define GUEST_INIT_MODULES_H

#include "shared/protocol/channel.h"

/*
 * Makes /lib/modules/RELEASE and /sbin/modprobe. Those that the guest came with stay, unless we are
 * to @replace them. A failure only costs modprobe.
 */
void modules_offer(bool replace);

/* Readable once a program waits for a file; -1 while one is on its way, or if none is offered. */
int modules_poll_fd(void);
/* Asks the host for that file. @channel must have room. */
void modules_ask(struct channel *channel);
void modules_receive(const struct frame *frame);

#endif

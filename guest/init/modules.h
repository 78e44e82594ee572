/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Lets modprobe load any module of the guest's kernel, though the initramfs holds none of them. init
 * fetches each file from the host when a program first opens it, one file at a time.
 */
#ifndef GUEST_INIT_MODULES_H
#define GUEST_INIT_MODULES_H

#include "shared/protocol/channel.h"

/*
 * Makes /lib/modules/RELEASE and /sbin/modprobe. If the guest has its own, they stay unless
 * @replace is set. After a failure the guest still runs, without modprobe.
 */
void modules_offer(bool replace);

/* A descriptor that is readable when a program waits for a file. -1 while a file is arriving. */
int modules_poll_fd(void);
/* Asks the host for the file that a program waits for. @channel must have room. */
void modules_ask(struct channel *channel);
/* Takes a FRAME_FILE. After the last, the waiting program goes on. */
void modules_receive(const struct frame *frame);

#endif

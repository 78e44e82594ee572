/* SPDX-License-Identifier: GPL-2.0-only */
/* In the lab: carries gdb's bytes between a serial port of the lab and QEMU's socket. */
#ifndef TOOLS_QEMU_LAB_RELAY_H
#define TOOLS_QEMU_LAB_RELAY_H

#include <sys/un.h>

#include "shared/lib/error.h"

/* Starts a thread that lasts as long as the process. */
int lab_relay_start(struct sockaddr_un stub, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef TOOLS_LIBVIRT_LISTENER_H
#define TOOLS_LIBVIRT_LISTENER_H

#include <sys/un.h>

/* A socket @directory/@name for QEMU to connect to; fills in @address. -1 after a message. */
int listener_open(struct sockaddr_un *address, const char *directory, const char *name);

#endif

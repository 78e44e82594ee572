/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The embedded driver runs in user, PID and mount namespaces of its own, where nobody has user id
 * 0. To libvirt that id means managing the host: it would need the account libvirt-qemu, change
 * the owners of the user's files, and register QEMU with systemd.
 */
#ifndef TOOLS_LIBVIRT_NAMESPACE_H
#define TOOLS_LIBVIRT_NAMESPACE_H

#include <sys/types.h>

/* As fork(). The child is process 1, and has to wait until its ids are mapped. */
pid_t namespace_fork(void);

/* The first is for the parent, and the second for the child. They return an exit status. */
int namespace_map_ids(pid_t child);
int namespace_furnish(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The launcher of libvirt. It describes the same machine as qemu.c does, in a domain's XML, and
 * hands that to pvflush-libvirt.
 */
#ifndef CLI_VM_LAUNCH_LIBVIRT_H
#define CLI_VM_LAUNCH_LIBVIRT_H

#include "cli/vm/launch/launcher.h"

extern const struct launcher launcher_libvirt;

#endif

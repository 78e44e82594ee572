/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's root file system. */
#ifndef GUEST_INIT_ROOT_H
#define GUEST_INIT_ROOT_H

#include "shared/lib/error.h"

/*
 * Changes to a new root, because pivot_root() does not work in an initramfs. With a NULL @tag, the
 * new root is a bind mount of the initramfs. Otherwise it is an overlay of the share @tag on the
 * initramfs, whose changes stay in RAM. /dev, /proc and /sys move to the new root.
 */
int root_enter(const char *tag, struct error *error);

#endif

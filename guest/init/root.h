/* SPDX-License-Identifier: GPL-2.0-only */
/* The guest's root file system. */
#ifndef GUEST_INIT_ROOT_H
#define GUEST_INIT_ROOT_H

#include "shared/lib/error.h"

/*
 * Leaves the initramfs, which cannot be pivoted, for a root that can. That has the same files,
 * and above them those of the share @tag, if there is one. /dev, /proc and /sys move along.
 */
int root_enter(const char *tag, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_GUEST_COPY_H
#define CLI_GUEST_COPY_H

#include "cli/guest/cpio.h"

/*
 * Makes @path mean in the guest what it means on the host: adds the file or tree, the directories
 * and links on the way to it, and the shared libraries of its programs.
 */
int copy_from_host(struct cpio *cpio, const char *path, struct error *error);

#endif

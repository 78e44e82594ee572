/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_GUEST_MODULES_H
#define CLI_GUEST_MODULES_H

#include "cli/guest/cpio.h"
#include "shared/lib/strings.h"

/*
 * Adds the modules of @requests ("NAME [PARAMETER...]") from @directory, with those that they
 * need, and adds a path and parameters to @load_list for each, in the order of loading. A module
 * that is built in, or was added before, is passed over.
 */
int modules_add(struct cpio *cpio, const char *directory, const struct strings *requests,
		struct strings *load_list, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_GUEST_KERNEL_H
#define CLI_GUEST_KERNEL_H

#include <stdbool.h>

#include "cli/machine.h"

/* Absolute paths. All but the image are NULL where a kernel given by path lacks them. */
struct kernel {
	char *image;
	char *modules;
	char *driver;
	char *release; /* no path, but what "uname -r" prints */
};

/* Whether @kernel stands for one of Debian's, and not for a file. */
bool kernel_is_name(const char *kernel);

/*
 * Finds the machine's kernel. One given by name is fetched, and with @with_driver its driver is
 * built, on first use.
 */
int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver,
		struct error *error);
void kernel_free(struct kernel *kernel);

#endif

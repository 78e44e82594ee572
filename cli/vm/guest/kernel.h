/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_VM_GUEST_KERNEL_H
#define CLI_VM_GUEST_KERNEL_H

#include <stdbool.h>

#include "cli/vm/machine.h"

/* Absolute paths. All but the image are NULL where a bare image lacks them. */
struct kernel {
	char *image;
	char *modules;
	char *driver;
	char *release; /* no path, but what "uname -r" prints */
	const char *hvo_fault; /* as from kernel_version_hvo_fault(); NULL for a bare image */
};

/* A name of the support table stays one, even where a run's output has been saved under it. */
bool kernel_is_name(const char *kernel);

/*
 * Finds the machine's kernel: a name, a directory or an image. For the first two, what is missing
 * is made on first use, and with @with_driver that includes the driver.
 */
int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver,
		struct error *error);
void kernel_free(struct kernel *kernel);

#endif

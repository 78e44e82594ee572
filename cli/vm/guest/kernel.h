/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns --kernel, --modules and --driver into the files that a guest boots. --kernel is a series,
 * one of Debian's releases, a directory, or a bare image. For all but a bare image, pvflush-kernel
 * fetches and builds what the cache lacks, and tells of its progress on stderr.
 */
#ifndef CLI_VM_GUEST_KERNEL_H
#define CLI_VM_GUEST_KERNEL_H

#include <stdbool.h>

#include "cli/vm/machine.h"

/* For a bare image, all but the image are NULL unless an option gives them. */
struct kernel {
	char *image; /* an absolute path, as are the next three */
	char *modules;
	char *driver;
	char *host_module; /* only for a machine that loads it */
	char *release; /* what "uname -r" prints */
	const char *hvo_fault; /* as from kernel_version_hvo_fault() */
};

/*
 * Whether @kernel is "latest", a series of kernels.table, or a release of such a series. No file
 * can hide such a name.
 */
bool kernel_is_name(const char *kernel);

/*
 * Finds the machine's kernel, and with @with_driver builds the driver for it. An unchecked kernel is
 * first qualified, in guests of its own, unless the machine has --no-driver or --driver.
 * For a machine that loads the host module, that is built and qualified likewise, and must serve.
 * Call kernel_free() even after a failure.
 */
int kernel_find(struct kernel *kernel, const struct machine *machine, bool with_driver,
		struct error *error);

/* Call this once @kernel has booted. If @name is a series, it stands for that build from now on. */
void kernel_remember(const struct kernel *kernel, const char *name);

void kernel_free(struct kernel *kernel);

#endif

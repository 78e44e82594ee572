/* SPDX-License-Identifier: GPL-2.0-only */
/* The command line of pvflush-vmm. */
#ifndef PVFLUSH_VMM_OPTIONS_H
#define PVFLUSH_VMM_OPTIONS_H

#include "shared/lib/vm_config.h"

/* Fills @config, which must start out zeroed, from the arguments and the defaults. */
int options_read(struct vm_config *config, int argc, char **argv, struct error *error);

#endif

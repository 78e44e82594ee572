/* SPDX-License-Identifier: GPL-2.0-only */
/* "pvflush run", which boots one guest. Its caller says how the guest's host is chosen. */
#ifndef CLI_VM_COMMAND_H
#define CLI_VM_COMMAND_H

#include "cli/vm/machine.h"

struct host_chooser {
	/* The options that bear on the choice. They are parsed along with the command's own. */
	struct option_group options;
	/* Fills @machine's host, and may replace its launcher. @options is the base of that group. */
	int (*choose)(const void *options, struct machine *machine, struct error *error);
};

/* @argv starts with the command's name. */
int command_run(int argc, char **argv, const struct host_chooser *chooser, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The commands that main() dispatches to, apart from "run", which cli/vm/command.h declares. Each
 * takes the arguments from its own name on, and returns 0, or -1 with @error filled.
 */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "shared/lib/error.h"

typedef int command_function(int argc, char **argv, struct error *error);

command_function command_bench, command_report, command_check, command_qualify, command_lab,
	command_profile, command_collect;

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_COMMANDS_H
#define CLI_COMMANDS_H

#include "shared/lib/error.h"

/* Each takes its own arguments, from its name on. */
typedef int command_function(int argc, char **argv, struct error *error);

command_function command_run, command_bench, command_report, command_check, command_qualify,
	command_lab, command_profile, command_collect;

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Each command takes its own arguments, from its name on, and returns the exit status. */
#ifndef CLI_COMMANDS_COMMANDS_H
#define CLI_COMMANDS_COMMANDS_H

#include <argp.h>

int command_run(int argc, char **argv);
int command_bench(int argc, char **argv);
int command_report(int argc, char **argv);
int command_check(int argc, char **argv);
int command_qualify(int argc, char **argv);
int command_lab(int argc, char **argv);

/*
 * Parses options up to the first other word, whose index goes to *@rest; with NULL for @rest,
 * such a word is refused. Returns an exit status.
 */
int command_parse(const struct argp *options, int argc, char **argv, int *rest, void *input);

#endif

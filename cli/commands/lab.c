// SPDX-License-Identifier: GPL-2.0-only
#include "cli/commands/commands.h"
#include "cli/lab.h"
#include "shared/lib/message.h"

enum {
	OPTION_APPEND = 0x200
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct machine *lab = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = state->child_inputs[1] = lab;
	else if (key == OPTION_APPEND)
		strings_add(&lab->append, text);
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = { { "append", OPTION_APPEND, "TEXT", 0,
						"Add to the command line of the lab's kernel", 1 },
					      { 0 } };

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.args_doc = "-- COMMAND [ARG...]",
	.doc = "Run a program of this machine inside the lab: an emulated host with hardware KVM, and 4 GiB of RAM unless told otherwise. "
	       "The program runs as root there, and sees this machine's files with your permissions."
	       "\vExample, which boots two guests for the price of one lab:\n"
	       "  pvflush lab -- sh -c 'pvflush run -- nproc; pvflush run --cpus 4 -- nproc'",
	.children = (const struct argp_child[]){ { .argp = &machine_basic_options },
						 { .argp = &machine_lab_use_options },
						 { 0 } },
};

int command_lab(int argc, char **argv)
{
	struct strings command = { 0 };
	struct machine lab = { 0 };
	int rest = argc;
	int status = command_parse(&parser, argc, argv, &rest, &lab);

	strings_add_all(&command, (const char *const *)argv + rest);
	if (!status)
		status =
			command.count ? lab_run(&lab, &command) : fail_usage("lab needs a command");
	strings_free(&command);
	machine_free(&lab);
	return status;
}

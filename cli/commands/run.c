// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/job.h"
#include "cli/launch/launcher.h"
#include "cli/util/message.h"
#include "cli/util/values.h"

enum {
	OPTION_KERNEL = 0x200,
	OPTION_CPUS,
	OPTION_VMM,
	OPTION_ENGINE
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct machine *machine = state->input;
	unsigned int index;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = machine;
		return 0;
	case OPTION_KERNEL:
		machine->kernel = text;
		return 0;
	case OPTION_CPUS:
		return value_count("--cpus", text, 1, MACHINE_MAX_CPUS, &machine->cpus);
	case OPTION_VMM:
		return launcher_find(text, &machine->launcher);
	case OPTION_ENGINE:
		if (value_choice("--engine", text, machine_engines, &index))
			return STATUS_USAGE;
		machine->engine = machine_engines[index];
		return 0;
	default:
		return ARGP_ERR_UNKNOWN;
	}
}

static const struct argp_option options[] = {
	{ "kernel", OPTION_KERNEL, "NAME|PATH", 0,
	  "6.1 (the default), 6.12, 6.1-amd64, 6.12-amd64, a Debian release, or a bzImage or vmlinux",
	  1 },
	{ "cpus", OPTION_CPUS, "N", 0, "vCPUs (2)", 2 },
	{ "vmm", OPTION_VMM, "builtin|qemu|emulator", 0,
	  "What runs the guest (builtin); 'emulator' is QEMU without KVM", 2 },
	{ "engine", OPTION_ENGINE, "auto|lazy|helper", 0, "How our VMM flushes TLBs (auto)", 2 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.args_doc = "[-- COMMAND [ARG...]]",
	.doc = "Boot a guest with the driver loaded, and run a command in it, or else a shell. "
	       "The command has our stdin, stdout and stderr. The guest has 1 GiB of RAM unless told otherwise."
	       "\vExit status: the command's; 2 for bad usage; 124 for a time-out; 125 if the VM could not start, "
	       "the driver did not load or the guest crashed. On a terminal, Ctrl-] ends the VM.\n\n"
	       "Examples:\n"
	       "  pvflush run -- cat /sys/kernel/pvflush/transport\n"
	       "  pvflush run --kernel 6.12 --cpus 16 --memory 4G --copy ./test -- ./test\n"
	       "  pvflush run --share \"$PWD\" -- tar c . >backup.tar\n"
	       "  pvflush run --kernel vmlinuz --initrd initrd.img --disk root.img \\\n"
	       "      --append root=/dev/vda",
	.children = (const struct argp_child[]){ { .argp = &machine_options }, { 0 } },
};

int command_run(int argc, char **argv)
{
	struct machine machine = {
		.launcher = &launcher_builtin, .kernel = "6.1", .cpus = 2, .memory = GIB
	};
	struct job job = { 0 };
	int rest = argc;
	int status = command_parse(&parser, argc, argv, &rest, &machine);

	strings_add_all(&job.command, (const char *const *)argv + rest);
	if (!job.command.count) {
		job.terminal = isatty(STDIN_FILENO);
		if (!machine.initrd)
			strings_add(&job.command, "sh");
		else if (!status &&
			 (machine.copies.count || machine.modules.count || machine.driver))
			status = fail_usage(
				"--copy, --module and --driver need a command: without one, the initrd's own init runs");
	}
	job_set_guest_environment(&job);

	status = status ?: job_run(&machine, &job);
	job_free(&job);
	machine_free(&machine);
	return status;
}

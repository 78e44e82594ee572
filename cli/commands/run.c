// SPDX-License-Identifier: GPL-2.0-only
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/domain/read.h"
#include "cli/job.h"
#include "cli/launch/launcher.h"
#include "shared/lib/message.h"
#include "shared/lib/values.h"

enum {
	OPTION_KERNEL = 0x200,
	OPTION_CPUS,
	OPTION_DOMAIN,
	OPTION_VMM,
	OPTION_ENGINE
};

struct request {
	struct machine machine;
	struct domain domain;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;
	struct machine *machine = &request->machine;
	unsigned int index;

	switch (key) {
	case ARGP_KEY_INIT:
		state->child_inputs[0] = machine;
		return 0;
	case OPTION_KERNEL:
		machine->kernel = text;
		return 0;
	case OPTION_CPUS:
		return reported(
			value_count("--cpus", text, 1, MACHINE_MAX_CPUS, &machine->cpus, &cause));
	case OPTION_DOMAIN:
		request->domain.file = text;
		return 0;
	case OPTION_VMM:
		return launcher_find(text, &machine->launcher);
	case OPTION_ENGINE:
		if (reported(value_choice("--engine", text, machine_engines, &index, &cause)))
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
	{ "domain", OPTION_DOMAIN, "FILE", 0,
	  "Take the machine from a libvirt domain's XML; other options override it", 2 },
	{ "vmm", OPTION_VMM, "builtin|qemu|libvirt|emulator", 0,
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

/* Options come first, then the domain, then the defaults. */
static int complete_machine(struct request *request)
{
	struct machine *machine = &request->machine;
	int status = request->domain.file ? domain_read(&request->domain, machine) : STATUS_OK;

	machine->kernel = machine->kernel ?: "6.1";
	machine->cpus = machine->cpus ?: 2;
	machine->memory = machine->memory ?: GIB;
	if (!status && machine->connect && machine->launcher != &launcher_libvirt)
		return fail_usage("--connect needs --vmm libvirt");
	return status;
}

int command_run(int argc, char **argv)
{
	struct request request = { .machine.launcher = &launcher_builtin };
	struct machine *machine = &request.machine;
	struct job job = { 0 };
	int rest = argc;
	int status = command_parse(&parser, argc, argv, &rest, &request);

	status = status ?: complete_machine(&request);
	strings_add_all(&job.command, (const char *const *)argv + rest);
	if (!job.command.count) {
		job.terminal = isatty(STDIN_FILENO);
		if (!machine->initrd && !request.domain.gave_kernel)
			strings_add(&job.command, "sh");
		else if (!status &&
			 (machine->copies.count || machine->modules.count || machine->driver))
			status = fail_usage(
				"--copy, --module and --driver need a command: without one, the initrd's own init runs");
	}
	job_set_guest_environment(&job);

	status = status ?: job_run(machine, &job);
	job_free(&job);
	machine_free(machine);
	strings_free(&request.domain.texts);
	return status;
}

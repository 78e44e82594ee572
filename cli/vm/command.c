// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/command.h"

#include <unistd.h>

#include "cli/vm/domain/read.h"
#include "cli/vm/job.h"
#include "cli/vm/launch/launchers.h"
#include "shared/lib/file.h"
#include "kernel_table.h"

struct run_request {
	struct machine machine;
	struct domain domain;
	struct job job;
};

static const struct option_row options[] = {
	{ "domain", "FILE",
	  "Take the machine from a libvirt domain's XML; other options override it",
	  OPTION_TEXT(struct run_request, domain.file) },
	{ "vmm", "builtin|qemu|libvirt|emulator",
	  "What runs the guest (builtin); 'emulator' is QEMU without KVM",
	  OPTION_LAUNCHER(struct run_request, machine.launcher) },
	{ "gdb", "SOCKET", "For --vmm qemu or emulator: let gdb debug the guest's kernel there",
	  OPTION_TEXT(struct run_request, machine.gdb) },
	{ "gdb-wait", NULL, "Hold the guest at its first instruction until gdb continues it",
	  OPTION_FLAG(struct run_request, machine.gdb_wait) },
	{ 0 }
};

static const char help[] =
	"Boot a guest with the driver loaded, and run a command in it, or else a shell. "
	"The command has our stdin, stdout and stderr. The guest has 2 vCPUs and 1 GiB of RAM unless told otherwise."
	"\vExit status: the command's; 2 for bad usage; 124 for a time-out; 125 if the VM could not start, "
	"the driver did not load or the guest crashed. On a terminal, Ctrl-] ends the VM.\n\n"
	"HVO starts off, as in Debian, even where the driver's features/hvo says that its hooks are on. "
	"Turn it on with --module 'pvflush enable_hvo=1', or use \"pvflush bench -- COMMAND\".\n\n"
	"Examples:\n"
	"  pvflush run -- cat /sys/kernel/pvflush/transport\n"
	"  pvflush run --root / --share . -- make check\n"
	"  pvflush run --kernel ~/linux --cpus 16 --memory 4G --copy ./test -- ./test\n"
	"  pvflush run --share \"$PWD\" -- tar c . >backup.tar\n"
	"  pvflush run --kernel vmlinuz --initrd initrd.img --disk root.img \\\n"
	"      --append root=/dev/vda";

/* Fills in what the options have left open: from the domain, and then from the defaults. */
static int complete_machine(struct run_request *request, struct error *error)
{
	struct machine *machine = &request->machine;
	struct vm_config *vm = &machine->vm;

	if (request->domain.file && domain_read(&request->domain, machine, error))
		return -1;
	if (file_is_same(request->domain.file, vm->console) ||
	    file_is_same(request->domain.file, vm->stats))
		return error_set(error, "an output would overwrite the domain %s",
				 request->domain.file);
	machine->kernel = machine->kernel ?: KERNEL_DEFAULT;
	vm->vcpu_count = vm->vcpu_count ?: vm->apic_ids.count ?: 2;
	vm->memory.size = vm->memory.size ?: GIB;
	if (machine->connect && machine->launcher != &launcher_libvirt)
		return error_usage(error, "--connect needs --vmm libvirt");
	return 0;
}

/* Without a command, the guest runs a shell, unless the user has brought a system with its own init. */
static int complete_job(struct run_request *request, struct error *error)
{
	const struct machine *machine = &request->machine;
	struct job *job = &request->job;

	if (job->command.count)
		return 0;
	job->terminal = isatty(STDIN_FILENO);
	if (machine->root)
		strings_append(&job->command, "sh", "-c",
			       "command -v bash >/dev/null && exec bash; exec sh");
	else if (!machine->initrd && !request->domain.gave_kernel)
		strings_add(&job->command, "sh");
	else if (machine->copies.count || machine->modules.count || machine->driver)
		return error_usage(
			error,
			"--copy, --module and --driver need a command: without one, the initrd's own init runs");
	else if (machine->user || machine->variables.count || machine->workdir)
		return error_usage(
			error,
			"--user, --env and --workdir need a command: without one, the initrd's own init runs");
	return 0;
}

int command_run(int argc, char **argv, const struct host_chooser *chooser, struct error *error)
{
	struct run_request request = { .machine.launcher = &launcher_builtin };
	const struct syntax syntax = {
		.usage = "[-- COMMAND [ARG...]]",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &request },
					MACHINE_COMMAND_GROUP(&request.machine),
					MACHINE_GROUPS(&request.machine), chooser->options),
		.words = &request.job.command,
		.words_are_command = true,
	};
	bool failed = options_parse(&syntax, argc, argv, error) ||
		      complete_machine(&request, error) || complete_job(&request, error) ||
		      chooser->choose(chooser->options.base, &request.machine, error) ||
		      job_run(&request.machine, &request.job, error);

	job_free(&request.job);
	machine_free(&request.machine);
	strings_free(&request.domain.texts);
	return failed ? -1 : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* "pvflush lab". The lab is a guest like any other, whose command is a program of this machine. */
#include <unistd.h>

#include "cli/commands.h"
#include "cli/lab/lab.h"
#include "cli/vm/job.h"
#include "shared/lib/path.h"
#include "kernel_table.h"

static const char help[] =
	"Run a program of this machine inside the lab: an emulated host with hardware KVM, and 4 GiB of RAM unless told otherwise. "
	"The program runs as root there, and sees this machine's files with your permissions. "
	"/etc and /usr are read-only, unless / is shared. "
	"Sockets, FIFOs and files without a name work only within a --share of another directory. "
	"The Intel lab sees none of that: it has BusyBox, the command if that is given by a path, and what --copy brings."
	"\vExample, which boots two guests for the price of one lab:\n"
	"  pvflush lab -- sh -c 'pvflush run -- nproc; pvflush run --cpus 4 -- nproc'";

static const struct option_row options[] = {
	{ "kernel", "NAME|PATH", "The kernel whose KVM the lab runs (" KERNEL_OF_LAB ")",
	  OPTION_TEXT(struct machine, kernel) },
	{ "host-module", NULL, "Build pvflush_host.ko for the lab's kernel, and load it",
	  OPTION_FLAG(struct machine, loads_host_module) },
	{ "gdb", "SOCKET",
	  "Bring the socket of a \"run --gdb SOCKET\" in the lab out to this machine",
	  OPTION_TEXT(struct machine, gdb) },
	{ "output", "FILE",
	  "For the Intel lab: a file that the command writes from start to end; at most two",
	  OPTION_TEXTS(struct machine, outputs) },
	{ 0 }
};

static int run_in_lab(const struct lab_options *lab_options, struct machine *lab,
		      const struct strings *command, struct error *error)
{
	struct job job = { .is_lab = true };
	int failed;

	if (!command->count)
		return error_usage(error, "lab needs a command");
	if (path_require_part("pvflush-init", error))
		return -1;

	failed = lab_prepare(lab_options, lab, &job, command->items[0], error);
	strings_extend(&job.command, command);
	strings_add(&job.environment, "PVFLUSH_IN_LAB=1");
	if (lab->gdb)
		strings_addf(&job.environment, "PVFLUSH_LAB_GDB=%s", lab->gdb);
	strings_add_all(&job.environment, (const char *const *)environ);

	failed = failed ?: job_run(lab, &job, error);
	job_free(&job);
	return failed;
}

int command_lab(int argc, char **argv, struct error *error)
{
	struct machine lab = { .vm.memory.size = 4 * GIB,
			       .kernel = KERNEL_OF_LAB,
			       .no_driver = true };
	struct lab_options lab_options = { 0 };
	struct strings command = { 0 };
	const struct syntax syntax = {
		.usage = "-- COMMAND [ARG...]",
		.help = help,
		.groups = OPTION_GROUPS(
			{ NULL, machine_system_options, &lab, "append copy module" },
			{ NULL, vm_options, &lab.vm, "memory share timeout console" },
			{ NULL, machine_launch_options, &lab, "dry-run" },
			{ NULL, options, &lab, NULL }, LAB_OPTION_GROUP(&lab_options)),
		.words = &command,
		.words_are_command = true,
	};
	int failed;

	/* The lab's own hardening would only add to the cost of every exit of the guest under test. */
	strings_add(&lab.append, "init_on_alloc=0 mitigations=off cryptomgr.notests");
	/* QEMU translates a program or a library again for each new address at which it is loaded. */
	strings_add(&lab.append, "norandmaps");
	failed = options_parse(&syntax, argc, argv, error) ?:
			 run_in_lab(&lab_options, &lab, &command, error);
	strings_free(&command);
	machine_free(&lab);
	return failed;
}

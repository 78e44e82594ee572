// SPDX-License-Identifier: GPL-2.0-only
/* The lab itself is a guest like any other, whose command is a program of the host. */
#include <stdlib.h>
#include <unistd.h>

#include "cli/commands/commands.h"
#include "cli/job.h"
#include "cli/launch/launcher.h"
#include "kernel_table.h"
#include "shared/abi/plan.h"
#include "shared/lib/file.h"

static const char help[] =
	"Run a program of this machine inside the lab: an emulated host with hardware KVM, and 4 GiB of RAM unless told otherwise. "
	"The program runs as root there, and sees this machine's files with your permissions. "
	"/etc and /usr are read-only, unless / is shared. "
	"Sockets, FIFOs and files without a name work only within a --share of another directory."
	"\vExample, which boots two guests for the price of one lab:\n"
	"  pvflush lab -- sh -c 'pvflush run -- nproc; pvflush run --cpus 4 -- nproc'";

static const struct option_row options[] = {
	{ "kernel", "NAME|PATH", "The kernel whose KVM the lab runs (" KERNEL_OF_LAB ")",
	  OPTION_TEXT(struct machine, kernel) },
	{ "gdb", "SOCKET",
	  "Bring the socket of a \"run --gdb SOCKET\" in the lab out to this machine",
	  OPTION_TEXT(struct machine, gdb) },
	{ 0 }
};

/* Tells the script where init has mounted the shares. It serves "/" by itself. */
static int list_shares(struct vm_config *vm, struct strings *argv, struct error *error)
{
	unsigned int kept = 0;

	for (size_t i = 0; i < vm->share_count; i++) {
		char *path = realpath(vm->shares[i].path, NULL);

		if (!path)
			return error_errno(error, "share %s", vm->shares[i].path);
		strings_add(argv, path);
		free(path);
		if (!file_is_same(vm->shares[i].path, "/"))
			vm->shares[kept++] = vm->shares[i];
		else if (vm->shares[i].read_only)
			return error_usage(error, "the lab cannot make all of / read-only");
	}
	vm->share_count = kept;
	strings_add(argv, "--");
	return 0;
}

static int run_in_lab(struct machine *lab, const struct strings *command, struct error *error)
{
	struct job job = { .is_lab = true };
	char *directory;
	int failed;

	if (!command->count)
		return error_usage(error, "lab needs a command");

	lab->vm.vcpu_count = lab->lab_settings.cpus ?: lab->lab_settings.threads ?: 1;
	strings_addf(&lab->modules, "kvm_amd npt=%d", lab->lab_settings.npt == LAB_NPT_ON);
	strings_append(&lab->modules, "9pnet_virtio", "9p", "tun");

	directory = getcwd(NULL, 0);
	strings_add_part(&job.files, "pvflush-lab-enter");
	strings_add(&job.command, GUEST_BUSYBOX);
	strings_append(&job.command, "sh", job.files.items[0], directory ?: "/");
	failed = list_shares(&lab->vm, &job.command, error);
	strings_extend(&job.command, command);
	strings_add(&job.environment, "PVFLUSH_IN_LAB=1");
	if (lab->gdb)
		strings_addf(&job.environment, "PVFLUSH_LAB_GDB=%s", lab->gdb);
	strings_add_all(&job.environment, (const char *const *)environ);

	failed = failed ?: job_run(lab, &job, error);
	job_free(&job);
	free(directory);
	return failed;
}

int command_lab(int argc, char **argv, struct error *error)
{
	struct machine lab = { .vm.memory.size = 4 * GIB,
			       .launcher = &launcher_emulator,
			       .kernel = KERNEL_OF_LAB,
			       .no_driver = true };
	struct strings command = { 0 };
	const struct syntax syntax = {
		.usage = "-- COMMAND [ARG...]",
		.help = help,
		.groups =
			OPTION_GROUPS({ NULL, machine_system_options, &lab, "append module" },
				      { NULL, vm_options, &lab.vm, "memory share timeout console" },
				      { NULL, machine_launch_options, &lab, "dry-run" },
				      { NULL, options, &lab, NULL }, MACHINE_LAB_GROUP(&lab)),
		.words = &command,
		.words_are_command = true,
	};
	int failed;

	/* The lab's own hardening would only add to the cost of every exit of the guest under test. */
	strings_add(&lab.append, "init_on_alloc=0 mitigations=off cryptomgr.notests");
	/* The emulator translates a program or a library anew for each address that it is loaded at. */
	strings_add(&lab.append, "norandmaps");
	failed = options_parse(&syntax, argc, argv, error) ?: run_in_lab(&lab, &command, error);
	strings_free(&command);
	machine_free(&lab);
	return failed;
}

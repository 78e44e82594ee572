// SPDX-License-Identifier: GPL-2.0-only
/* The lab itself is a guest like any other, whose command is a program of the host. */
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "cli/commands.h"
#include "cli/vm/job.h"
#include "cli/vm/launch/launcher.h"
#include "shared/lib/file.h"
#include "shared/lib/output.h"
#include "shared/lib/path.h"
#include "shared/protocol/plan.h"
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
	{ "gdb", "SOCKET",
	  "Bring the socket of a \"run --gdb SOCKET\" in the lab out to this machine",
	  OPTION_TEXT(struct machine, gdb) },
	{ "output", "FILE",
	  "For the Intel lab: a file that the command writes from start to end; at most two",
	  OPTION_TEXTS(struct machine, outputs) },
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

/* The command runs among the host's files, so none has to be brought in or out. */
static int prepare_amd(struct machine *lab, struct job *job, struct error *error)
{
	char *directory = getcwd(NULL, 0);

	strings_free(&lab->copies);
	strings_free(&lab->outputs);
	/*
	 * KVM keeps the TSC rate that it finds when it loads. The lab's kernel may correct that
	 * afterwards, by up to 1%. Beyond its tolerance KVM takes the old rate for a request that it
	 * cannot serve, and the guests' timers then come later and later.
	 */
	strings_add(&lab->modules, "kvm tsc_tolerance_ppm=20000");
	strings_addf(&lab->modules, "kvm_amd npt=%d", lab->lab_settings.npt == LAB_NPT_ON);
	strings_append(&lab->modules, "9pnet_virtio", "9p", "tun");
	strings_add_part(&job->files, "pvflush-lab-enter");
	strings_add(&job->command, GUEST_BUSYBOX);
	strings_append(&job->command, "sh", job->files.items[0], directory ?: "/");
	free(directory);
	return list_shares(&lab->vm, &job->command, error);
}

static int check_output(const struct machine *lab, size_t index, const char *path,
			const char *program, struct error *error)
{
	if (path_is_under(path, "/dev") || path_is_under(path, "/proc"))
		return error_usage(error, "--output: the lab has its own %s", path);
	if (file_is_same(path, program))
		return error_usage(error, "--output %s would overwrite the command", path);
	if ((index && output_is_same(path, lab->outputs.items[0])) ||
	    (lab->vm.console && output_is_same(path, lab->vm.console)))
		return error_usage(error, "%s is given for two outputs", path);
	return output_check(path, error);
}

/* Each output is a link to one of Bochs's printers. */
static int prepare_intel(struct machine *lab, struct job *job, const char *program,
			 struct error *error)
{
	static const char link_and_run[] =
		"mkdir -p \"${1%/*}/\" && ln -sf /dev/lp$0 \"$1\" || exit 125; shift; exec \"$@\"";

	if (lab->outputs.count > BOCHS_OUTPUTS)
		return error_usage(error, "--output: at most %d can be given", BOCHS_OUTPUTS);
	/* As in the other lab, guests go without fast strings, which take a tick for each byte. */
	strings_add(&lab->append, "clearcpuid=erms,fsrm");
	/* With APICv, Bochs refuses every entry to a guest. */
	strings_addf(&lab->modules, "kvm_intel enable_apicv=0 ept=%d",
		     lab->lab_settings.npt == LAB_NPT_ON);
	if (lab->outputs.count)
		strings_append(&lab->modules, "parport_pc io=0x378,0x278 irq=none,none", "lp");
	if (strchr(program, '/') && file_is_regular(program))
		strings_add(&job->files, program);

	for (size_t i = 0; i < lab->outputs.count; i++) {
		char *path = path_absolute(lab->outputs.items[i]);
		int failed = check_output(lab, i, path, program, error);

		strings_add(&job->command, GUEST_BUSYBOX);
		strings_append(&job->command, "sh", "-c", link_and_run);
		strings_addf(&job->command, "%zu", i);
		strings_add(&job->command, path);
		free(path);
		if (failed)
			return -1;
	}
	return 0;
}

static int run_in_lab(struct machine *lab, const struct strings *command, struct error *error)
{
	struct job job = { .is_lab = true };
	int failed;

	if (!command->count)
		return error_usage(error, "lab needs a command");

	lab->vm.vcpu_count = lab->lab_settings.cpus ?: lab->lab_settings.threads ?: 1;
	failed = lab->lab_settings.cpu == LAB_CPU_INTEL ?
			 prepare_intel(lab, &job, command->items[0], error) :
			 prepare_amd(lab, &job, error);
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
			       .launcher = &launcher_emulator,
			       .kernel = KERNEL_OF_LAB,
			       .no_driver = true };
	struct strings command = { 0 };
	const struct syntax syntax = {
		.usage = "-- COMMAND [ARG...]",
		.help = help,
		.groups =
			OPTION_GROUPS({ NULL, machine_system_options, &lab, "append copy module" },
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

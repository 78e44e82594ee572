// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

#include "cli/vm/guest/initramfs.h"
#include "cli/vm/guest/inputs.h"
#include "cli/vm/guest/kernel.h"
#include "cli/vm/guest/modules.h"
#include "cli/vm/guest/plan.h"
#include "cli/vm/launch/launchers.h"
#include "cli/vm/session/session.h"
#include "shared/lib/file.h"
#include "shared/lib/output.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "shared/lib/scratch.h"
#include "shared/lib/signals.h"
#include "shared/lib/virtiofsd.h"
#include "shared/protocol/plan.h"

void job_free(struct job *job)
{
	strings_free(&job->command);
	strings_free(&job->environment);
	strings_free(&job->files);
}

/*
 * Whether the kernel boots on only as many vCPUs as the host can serve during a boot, and leaves
 * the others for our init to start. Users who limit the CPUs themselves get what they asked for.
 */
static bool init_starts_cpus(const struct machine *machine, const struct job *job)
{
	for (size_t i = 0; i < machine->append.count; i++)
		if (strstr(machine->append.items[i], "maxcpus=") ||
		    strstr(machine->append.items[i], "nosmp"))
			return false;
	return job->command.count && machine->host.most_boot_cpus &&
	       machine->vm.vcpu_count > machine->host.most_boot_cpus;
}

/*
 * When init starts a CPU, Linux sets that CPU's memory types while all other CPUs spin in
 * stop_machine(). On an emulated host, each of those spins for four time slices. With the MTRRs off
 * and "nopat" there are no types to set. Only our VMM can leave the MTRRs off: QEMU's firmware
 * turns them on, and hiding them from the guest would cost it its huge vmalloc mappings.
 */
static bool skips_memory_types(const struct machine *machine, const struct job *job)
{
	return machine->launcher == &launcher_builtin && init_starts_cpus(machine, job);
}

/* Returns the kernel's command line. The user's --append comes last, and so overrides the rest. */
static char *make_command_line(const struct machine *machine, const struct boot *boot,
			       const struct job *job)
{
	struct text line;
	FILE *stream = text_open(&line);

	fputs("console=ttyS0 panic=-1", stream);
	if (*machine->launcher->kernel_options)
		fprintf(stream, " %s", machine->launcher->kernel_options);
	if (job->command.count)
		fprintf(stream, " oops=panic rdinit=" GUEST_INIT "%s",
			machine->vm.console ? "" : " quiet");
	/*
	 * Without a command, the guest's own system loads the driver, and its modprobe reads this.
	 */
	if (!job->command.count)
		machine_print_driver_switches(machine, "pvflush.", stream);
	/* gdb needs the kernel to run at the addresses that its symbols have. */
	if (machine->gdb && !job->is_lab)
		fputs(" nokaslr", stream);
	if (boot->init_starts_cpus)
		fprintf(stream, " maxcpus=%u", machine->host.most_boot_cpus);
	if (machine->vm.mtrrs_off)
		fputs(" nopat", stream);
	if (boot->modules)
		modules_print_builtin_parameters(boot->modules, &machine->modules, stream);
	for (size_t i = 0; i < machine->append.count; i++)
		fprintf(stream, " %s", machine->append.items[i]);
	return text_close(&line);
}

/*
 * Whether the VMM can write the console straight to @path. That holds only for a regular file: in
 * the VMM's process, a name such as /dev/stdout stands for another stream than it does in ours. Any
 * other @path gets a copy of the console once the VM has ended.
 */
static bool vmm_can_write_console(const char *path)
{
	return path && !path_is_under(path, "/dev") && !path_is_under(path, "/proc") &&
	       (access(path, F_OK) || file_is_regular(path));
}

/*
 * Returns how many files the virtiofsd of a share may hold open. A virtiofsd that runs on this
 * machine inherits our hard limit. On a separate host, the guest's root is served by a virtiofsd of
 * that host, which has a guest's limit. But any other share may still pass through one that runs here.
 */
static uint64_t server_file_limit(const struct machine *machine)
{
	bool shares_only_root = machine->root && machine->vm.share_count == 1;
	struct rlimit files;

	if ((machine->host.is_separate && shares_only_root) || getrlimit(RLIMIT_NOFILE, &files))
		return GUEST_FILE_LIMIT;
	return MIN(files.rlim_max, GUEST_FILE_LIMIT);
}

static enum channel_kind choose_channel(const struct machine *machine, const struct kernel *kernel,
					const struct job *job)
{
	const char *transport = machine->launcher->virtio_transport;

	/* When the user runs the command that a dry run prints, no pvflush is there to serve a channel. */
	if (!job->command.count || machine->dry_run)
		return CHANNEL_CONSOLE;
	if (transport && kernel->modules && modules_have(kernel->modules, "virtio_console") &&
	    modules_have(kernel->modules, transport))
		return CHANNEL_VIRTIO;
	/* A serial port is slow, but needs no module. */
	return CHANNEL_SERIAL;
}

static void boot_describe(struct boot *boot, const struct machine *machine,
			  const struct kernel *kernel, const struct job *job)
{
	boot->kernel = kernel->image;
	boot->modules = job->is_lab ? NULL : kernel->modules;
	boot->init_starts_cpus = init_starts_cpus(machine, job);
	boot->command_line = make_command_line(machine, boot, job);
	boot->channel = choose_channel(machine, kernel, job);
	boot->is_lab = job->is_lab;
	boot->server_file_limit = server_file_limit(machine);
	boot->console = vmm_can_write_console(machine->vm.console) ?
				path_absolute(machine->vm.console) :
				format_text("%s/console", boot->scratch);
	if (machine->vm.stats)
		boot->stats = machine->dry_run ? path_absolute(machine->vm.stats) :
						 format_text("%s/stats", boot->scratch);

	if (job->command.count)
		boot->initrd = format_text("%s/initramfs", boot->scratch);
	else if (machine->initrd)
		boot->initrd = path_absolute(machine->initrd);
}

static void boot_free(struct boot *boot)
{
	free(boot->initrd);
	free(boot->command_line);
	free(boot->console);
	free(boot->stats);
}

/*
 * Copies a file that the VMM wrote in the scratch directory to the user's @path. A VM that never
 * started has written nothing, and then @path keeps its earlier contents.
 */
static int copy_out(const char *staged, const char *path, struct error *error)
{
	size_t size = 0;
	char *data = read_file(staged, &size);
	int failed = size ? output_write(path, data, size, error) : 0;

	free(data);
	return failed;
}

static int run_and_copy_out(const struct machine *machine, const struct boot *boot,
			    const struct job *job, const struct strings *argv, struct error *error)
{
	const struct vm_config *vm = &machine->vm;
	int failed = session_run(machine, boot, job, argv, error);
	struct error cause;

	if (vm->stats && copy_out(boot->stats, vm->stats, &cause))
		failed = error_join(error, failed, &cause);
	if (vm->console && path_is_under(boot->console, boot->scratch) &&
	    copy_out(boot->console, vm->console, &cause))
		failed = error_join(error, failed, &cause);
	return failed;
}

/*
 * The command that a dry run prints needs its files after we have ended, so they go into the cache,
 * which keeps them for a day. A user who gives the kernel by path need not have a cache; the files
 * then stay in the directory for temporary files.
 */
static char *make_lasting_scratch(struct error *error)
{
	char *tool = path_of_part("pvflush-cache"), *directory;

	if (process_capture((const char *[]){ tool, "room", "dry-run", NULL }, true, &directory,
			    error)) {
		free(directory);
		directory = scratch_create(error);
	}
	free(tool);
	return directory;
}

static int print_command(const struct boot *boot, const struct strings *argv, struct error *error)
{
	if (path_is_under(boot->console, boot->scratch) &&
	    output_write(boot->console, "", 0, error))
		return -1;
	strings_print_quoted(argv, stdout);
	return 0;
}

static void advise_debugger(const struct machine *machine, const struct kernel *kernel)
{
	if (kernel_is_name(machine->kernel))
		notice("the kernel's symbols are in Debian's package linux-image-%s-dbg",
		       kernel->release);
	else
		notice("the kernel's symbols are in the vmlinux of the tree that built it");
	if (machine->host.debugger_warning)
		notice("%s", machine->host.debugger_warning);
}

static int launch(const struct machine *machine, const struct kernel *kernel, const struct job *job,
		  struct error *error)
{
	struct boot boot = { 0 };
	struct strings argv = { 0 };
	bool keeps_scratch = machine->dry_run && !job->check_only;
	char *scratch;
	int failed = -1;

	signals_hold();
	boot.scratch = scratch =
		keeps_scratch ? make_lasting_scratch(error) : scratch_create(error);
	if (!scratch)
		return -1;
	boot_describe(&boot, machine, kernel, job);

	if (machine->launcher->command(machine, &boot, &argv, error) ||
	    (job->command.count && initramfs_write(machine, kernel, &boot, job, error)) ||
	    (!job->is_lab && builtin_validate(machine, &boot, error)) ||
	    (machine->host.wrap && machine->host.wrap(machine, &boot, &argv, error)))
		goto out;

	failed = 0;
	if (job->check_only)
		goto out;
	if (machine->gdb && !job->is_lab)
		advise_debugger(machine, kernel);
	failed = machine->dry_run ? print_command(&boot, &argv, error) :
				    run_and_copy_out(machine, &boot, job, &argv, error);
out:
	strings_free(&argv);
	boot_free(&boot);
	if (failed || !keeps_scratch)
		scratch_remove(scratch);
	else
		free(scratch);
	return failed;
}

/* Adds the guest's root as a read-only share, after the user's shares. */
static int share_root(struct machine *machine, struct error *error)
{
	struct vm_config *vm = &machine->vm;

	for (size_t i = 0; i < vm->share_count; i++) {
		if (vm->shares[i].is_root)
			return error_usage(error, "--share: a root is given by --root");
		if (!file_is_same(vm->shares[i].path, "/"))
			continue;
		/*
		 * A share is mounted at its own path, so a share of / has to be the guest's root.
		 */
		machine->root = machine->root ?: "/";
		if (!file_is_same(machine->root, "/"))
			return error_usage(error, "--share / would cover all of --root %s",
					   machine->root);
	}
	if (!machine->root)
		return 0;
	if (vm->share_count == VM_MAX_SHARES)
		return error_usage(error, "--share: at most %u can be given with --root",
				   VM_MAX_SHARES - 1);
	if (virtiofsd_check(machine->root, error))
		return error_prefix(error, "--root %s", machine->root);

	vm->shares[vm->share_count++] =
		(struct path_option){ .path = machine->root, .read_only = true, .is_root = true };
	return 0;
}

static int complete_shares(struct machine *machine, struct error *error)
{
	if (share_root(machine, error))
		return -1;
	/*
	 * An unprivileged virtiofsd can map our files to only one user of the guest. That must be
	 * the user who runs the command.
	 */
	for (size_t i = 0; machine->user && geteuid() && i < machine->vm.share_count; i++)
		machine->vm.shares[i].owner = plan_user_id(machine);
	return 0;
}

int job_run(const struct machine *given, const struct job *job, struct error *error)
{
	struct machine machine = *given;
	const struct vm_config *vm = &machine.vm;
	struct kernel kernel = { 0 };
	bool failed;

	machine.vm.mtrrs_off = skips_memory_types(&machine, job);
	failed = vm_config_check(vm, error) || launcher_check(&machine, error) ||
		 (vm->stats && output_check(vm->stats, error)) ||
		 (vm->console && output_check(vm->console, error)) ||
		 (job->command.count && complete_shares(&machine, error)) ||
		 launcher_check_slots(&machine, job->command.count, error) ||
		 inputs_check(&machine, job, error) ||
		 kernel_find(&kernel, &machine, job->command.count && !job->is_lab, error) ||
		 launch(&machine, &kernel, job, error);

	if (!failed && !machine.dry_run && !job->check_only)
		kernel_remember(&kernel, machine.kernel);
	kernel_free(&kernel);
	return failed ? -1 : 0;
}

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
 * Until late in its boot, Linux gives even an idle CPU every timer tick. The ticks of a few dozen
 * vCPUs are more than the lab's one emulated CPU can serve, and the boot would never end. A CPU that
 * init starts is tickless at once. Users who limit the CPUs themselves get what they asked for.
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
 * To set a late CPU's memory types, Linux has all the others spin in stop_machine(), and in the lab
 * each spins away four time slices. With the MTRRs off and "nopat" there is nothing to set. QEMU's
 * firmware turns them on, and hiding them instead would cost the guest its huge vmalloc mappings.
 */
static bool skips_memory_types(const struct machine *machine, const struct job *job)
{
	return machine->launcher == &launcher_builtin && init_starts_cpus(machine, job);
}

/* The user's options come last, so that they win. */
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
	/* For the modprobe of a system that brings its own driver. */
	if (machine->hyperv && !job->command.count)
		fputs(" pvflush.hyperv=1", stream);
	/* The kernel then runs at the addresses of its symbols. */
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
 * A regular file gets the console as it is written. Anything else gets it at the end, because
 * /dev/stdout and its like name other streams in the VMM.
 */
static bool console_is_live(const char *path)
{
	return path && !path_is_under(path, "/dev") && !path_is_under(path, "/proc") &&
	       (access(path, F_OK) || file_is_regular(path));
}

/* A server inherits our hard limit. That of a root alone starts in the lab, if there is one. */
static uint64_t server_file_limit(const struct machine *machine)
{
	struct rlimit files;

	if ((machine->root && machine->vm.share_count == 1 && machine->host.is_separate) ||
	    getrlimit(RLIMIT_NOFILE, &files))
		return GUEST_FILE_LIMIT;
	return MIN(files.rlim_max, GUEST_FILE_LIMIT);
}

static void boot_describe(struct boot *boot, const struct machine *machine,
			  const struct kernel *kernel, const struct job *job)
{
	boot->kernel = kernel->image;
	boot->modules = job->is_lab ? NULL : kernel->modules;
	boot->init_starts_cpus = init_starts_cpus(machine, job);
	boot->command_line = make_command_line(machine, boot, job);
	boot->is_lab = job->is_lab;
	boot->server_file_limit = server_file_limit(machine);
	boot->console = console_is_live(machine->vm.console) ?
				path_absolute(machine->vm.console) :
				format_text("%s/console", boot->scratch);
	if (machine->vm.stats)
		boot->stats = machine->dry_run ? path_absolute(machine->vm.stats) :
						 format_text("%s/stats", boot->scratch);

	if (job->command.count) {
		bool virtio = machine->launcher->virtio_transport && kernel->modules &&
			      modules_have(kernel->modules, "virtio_console") &&
			      modules_have(kernel->modules, machine->launcher->virtio_transport);

		boot->initrd = format_text("%s/initramfs", boot->scratch);
		/* Nobody would serve a dry run's channel. A UART is slow, but needs no module. */
		if (!machine->dry_run)
			boot->channel = virtio ? CHANNEL_VIRTIO : CHANNEL_SERIAL;
	} else if (machine->initrd) {
		boot->initrd = path_absolute(machine->initrd);
	}
}

static void boot_free(struct boot *boot)
{
	free(boot->initrd);
	free(boot->command_line);
	free(boot->console);
	free(boot->stats);
}

/* A VM that never started leaves nothing, and the user's earlier file stays. */
static int deliver(const char *staged, const char *path, struct error *error)
{
	size_t size = 0;
	char *data = read_file(staged, &size);
	int failed = size ? output_write(path, data, size, error) : 0;

	free(data);
	return failed;
}

static int supervise(const struct machine *machine, const struct boot *boot, const struct job *job,
		     const struct strings *argv, struct error *error)
{
	const struct vm_config *vm = &machine->vm;
	int failed = session_run(machine, boot, job, argv, error);
	struct error cause;

	if (vm->stats && deliver(boot->stats, vm->stats, &cause))
		failed = error_join(error, failed, &cause);
	if (vm->console && path_is_under(boot->console, boot->scratch) &&
	    deliver(boot->console, vm->console, &cause))
		failed = error_join(error, failed, &cause);
	return failed;
}

/*
 * What a dry run prints has to find its files later. The cache keeps them for a day. A kernel that
 * is given by path needs no cache, and then the files stay among the temporary ones.
 */
static char *make_lasting_scratch(struct error *error)
{
	char *tool = path_of_part("pvflush-kernel"), *directory;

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
	bool lasts = machine->dry_run && !job->check_only;
	char *scratch;
	int failed = -1;

	signals_hold();
	boot.scratch = scratch = lasts ? make_lasting_scratch(error) : scratch_create(error);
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
				    supervise(machine, &boot, job, &argv, error);
out:
	strings_free(&argv);
	boot_free(&boot);
	if (failed || !lasts)
		scratch_remove(scratch);
	else
		free(scratch);
	return failed;
}

/* To a VMM the root is one more share, after the user's. */
static int share_root(struct machine *machine, struct error *error)
{
	struct vm_config *vm = &machine->vm;

	for (size_t i = 0; i < vm->share_count; i++) {
		if (vm->shares[i].is_root)
			return error_usage(error, "--share: a root is given by --root");
		if (!file_is_same(vm->shares[i].path, "/"))
			continue;
		/* At its own path, it can only be the guest's root. */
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
	/* An ordinary user's files can belong to one user of the guest: the command's. */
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

	kernel_free(&kernel);
	return failed ? -1 : 0;
}

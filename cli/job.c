// SPDX-License-Identifier: GPL-2.0-only
#include "cli/job.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/guest/initramfs.h"
#include "cli/guest/kernel.h"
#include "cli/lab.h"
#include "cli/session/verdict.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/signals.h"
#include "shared/abi/plan.h"

#define LAB_BOOT_CPUS 4

void job_set_guest_environment(struct job *job)
{
	static const char *const inherited[] = { "TERM", "LD_LIBRARY_PATH" };

	strings_append(&job->environment, "HOME=/",
		       "PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin");
	for (size_t i = 0; i < ARRAY_SIZE(inherited); i++)
		if (getenv(inherited[i]))
			strings_addf(&job->environment, "%s=%s", inherited[i],
				     getenv(inherited[i]));
}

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
	return job->command.count && machine->cpus > LAB_BOOT_CPUS && lab_will_host(machine);
}

/* The user's options come last, so that they win. */
static char *make_command_line(const struct machine *machine, const struct boot *boot,
			       const struct job *job)
{
	char *line = NULL;
	size_t size = 0;
	FILE *stream = checked(open_memstream(&line, &size));

	fputs("console=ttyS0 panic=-1", stream);
	if (*machine->launcher->kernel_options)
		fprintf(stream, " %s", machine->launcher->kernel_options);
	if (job->command.count)
		fprintf(stream, " oops=panic rdinit=" GUEST_INIT "%s",
			machine->console ? "" : " quiet");
	if (boot->init_starts_cpus)
		fprintf(stream, " maxcpus=%d", LAB_BOOT_CPUS);
	for (size_t i = 0; i < machine->append.count; i++)
		fprintf(stream, " %s", machine->append.items[i]);
	fclose(stream);
	return line;
}

/*
 * A regular file gets the console as it is written. Anything else gets it at the end, because
 * /dev/stdout and its like name other streams in the VMM.
 */
static bool console_is_live(const char *path)
{
	struct stat file;

	return path && !path_is_under(path, "/dev") && !path_is_under(path, "/proc") &&
	       (stat(path, &file) || S_ISREG(file.st_mode));
}

static void boot_describe(struct boot *boot, const struct machine *machine,
			  const struct kernel *kernel, const struct job *job)
{
	boot->kernel = kernel->image;
	boot->init_starts_cpus = init_starts_cpus(machine, job);
	boot->command_line = make_command_line(machine, boot, job);
	boot->is_lab = job->is_lab;
	boot->console = console_is_live(machine->console) ?
				path_absolute(machine->console) :
				format_text("%s/console", boot->scratch);
	if (machine->stats)
		boot->stats = format_text("%s/stats", boot->scratch);

	if (job->command.count) {
		boot->initrd = format_text("%s/initramfs", boot->scratch);
		/* A UART is slow, but needs no module. */
		boot->channel = kernel->modules ? CHANNEL_VIRTIO : CHANNEL_SERIAL;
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
static int deliver(const char *staged, const char *path)
{
	size_t size = 0;
	char *data = read_file(staged, &size);
	int status = size ? reported(output_write(path, data, size, &cause)) : STATUS_OK;

	free(data);
	return status;
}

static int supervise(const struct machine *machine, const struct boot *boot, const struct job *job,
		     const struct strings *argv)
{
	struct outcome outcome;
	int undelivered = STATUS_OK;
	int status;

	session_run(argv, job, machine->timeout, machine->launcher == &launcher_builtin, &outcome);
	status = verdict(machine, boot, &outcome);

	if (machine->stats)
		undelivered |= deliver(boot->stats, machine->stats);
	if (machine->console && path_is_under(boot->console, boot->scratch))
		undelivered |= deliver(boot->console, machine->console);
	return status ?: undelivered;
}

static int launch(const struct machine *machine, const struct kernel *kernel,
		  const struct boot *boot, const struct job *job)
{
	struct strings argv = { 0 };
	bool use_lab = false;
	int status = machine->launcher->command(machine, boot, &argv);

	if (!status && job->command.count)
		status = initramfs_write(machine, kernel, boot, job);
	if (!status && !job->is_lab)
		status = launcher_validate(machine, boot);
	status = status ?: lab_decide(machine, &use_lab);
	if (!status && use_lab)
		status = lab_wrap(machine, &argv);

	if (!status && machine->dry_run)
		strings_print_quoted(&argv, stdout);
	else if (!status)
		status = supervise(machine, boot, job, &argv);
	strings_free(&argv);
	return status;
}

static int check_outputs(const struct machine *machine)
{
	if (machine->stats && reported(output_check(machine->stats, &cause)))
		return STATUS_USAGE;
	return machine->console ? reported(output_check(machine->console, &cause)) : STATUS_OK;
}

int job_run(const struct machine *machine, const struct job *job)
{
	bool with_driver = job->command.count && !job->is_lab;
	struct kernel kernel = { 0 };
	struct boot boot = { 0 };
	char *scratch = NULL;
	int status = check_outputs(machine) ?: kernel_find(&kernel, machine, with_driver);

	if (!status) {
		signals_hold();
		scratch = ({
			struct error cause;
			char *made = scratch_create(&cause);
			if (!made)
				error_report(&cause);
			made;
		});
		status = scratch ? STATUS_OK : STATUS_FAILED;
	}
	if (!status) {
		boot.scratch = scratch;
		boot_describe(&boot, machine, &kernel, job);
		status = launch(machine, &kernel, &boot, job);
	}

	boot_free(&boot);
	scratch_remove(scratch);
	kernel_free(&kernel);
	return status;
}

// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-vmm: checks its input, builds the machine, confines itself, and runs the guest. */
#include <errno.h>
#include <fcntl.h>
#include <malloc.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "vmm/boot/acpi.h"
#include "vmm/boot/boot.h"
#include "vmm/devices.h"
#include "vmm/flush/flush.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/kvm/vcpu_setup.h"
#include "vmm/options.h"
#include "vmm/sandbox.h"
#include "vmm/stats.h"
#include "vmm/supervisor.h"

struct vmm {
	struct vm_config options;
	struct boot_files boot;
	struct vm vm;
	struct devices devices;
	struct stats stats;
	struct supervisor supervisor;
	FILE *stats_file;
	char stats_buffer[BUFSIZ];
};

static void prepare_process(void)
{
	static char stderr_buffer[BUFSIZ];
	int fd;

	/* Users start this program through pvflush, so its messages carry that name. */
	program_invocation_short_name = "pvflush";

	/*
	 * A thread's first malloc(), as in strerror(), would map an arena of its own, which the sandbox
	 * forbids.
	 */
	mallopt(M_ARENA_MAX, 1);

	/* A disk must not get the number of a standard stream that was closed. */
	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);

	/* There are no statistics to print until supervisor_catch_signals() takes SIGUSR1 over. */
	signal(SIGUSR1, SIG_IGN);
	/* With these two ignored, the write fails instead, and the writer reports the error. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	/* A buffer that stdio set up on first use would take calls that the sandbox forbids. */
	setvbuf(stderr, stderr_buffer, _IOLBF, sizeof(stderr_buffer));
}

static int check_output(const struct vm_config *options, const char *name, const char *path,
			struct error *error)
{
	bool is_input = file_is_same(path, options->kernel) || file_is_same(path, options->initrd);

	for (unsigned int i = 0; i < options->disk_count; i++)
		is_input |= file_is_same(path, options->disks[i].path);
	return is_input ? error_set(error, "%s %s would overwrite an input", name, path) : 0;
}

/* Checks all that can be checked without KVM, and changes no file. */
static int open_inputs(struct vmm *vmm, struct error *error)
{
	const struct vm_config *options = &vmm->options;

	if (check_output(options, "--stats", options->stats, error) ||
	    check_output(options, "--console", options->console, error) ||
	    boot_open(&vmm->boot, options, &vmm->vm.memory, error))
		return -1;
	return devices_open(&vmm->devices, options, error);
}

static int open_outputs(struct vmm *vmm, struct error *error)
{
	const char *path = vmm->options.stats;

	if (path) {
		vmm->stats_file = fopen(path, "we");
		if (!vmm->stats_file)
			return error_errno(error, "cannot write statistics to %s", path);
		setvbuf(vmm->stats_file, vmm->stats_buffer, _IOFBF, BUFSIZ);
	}
	return devices_open_console(&vmm->devices, vmm->options.console, error);
}

static int build(struct vmm *vmm, struct error *error)
{
	const struct vm_config *options = &vmm->options;
	struct vm *vm = &vmm->vm;
	struct boot_entry entry;
	struct flush_extension *flush;

	if (vm_create(vm, options, error))
		return -1;
	flush = flush_attach(vm, options, error);
	if (!flush || boot_load(&vmm->boot, &vm->memory, &entry, error) || open_outputs(vmm, error))
		return -1;

	vmm->supervisor = (struct supervisor){
		.vm = vm,
		.devices = &vmm->devices,
		.stats = &vmm->stats,
		.signal_fd = supervisor_catch_signals(error),
		.timeout = options->timeout,
	};
	if (vmm->supervisor.signal_fd < 0 || devices_attach(&vmm->devices, vm, options, error) ||
	    vcpus_create(vm, options, error) || vcpu_set_entry(&vm->vcpus[0], &entry, error) ||
	    stats_open(&vmm->stats, vm, flush, error))
		return -1;
	if (options->guest_counters)
		stats_attach_ports(&vmm->stats, &vm->ports);
	acpi_write_tables(&vm->memory, options, vmm->devices.virtio_count);
	return 0;
}

static int finish(struct vmm *vmm, struct error *error)
{
	struct ending *ending = &vmm->vm.ending;

	if (vmm->stats_file) {
		stats_print(&vmm->stats, vmm->stats_file);
		if (fclose(vmm->stats_file))
			ending_set(ending, ENDING_FAILURE, "cannot write statistics to %s: %m",
				   vmm->options.stats);
	}

	/* Printing the messages below may block, and a signal must still end the process then. */
	supervisor_release_signals();
	if (ending->kind == ENDING_FAILURE)
		devices_print_last_lines(&vmm->devices, stderr);

	/* The lock is never released, so that no other thread can change the ending any more. */
	pthread_mutex_lock(&ending->lock);
	switch (atomic_load(&ending->kind)) {
	case ENDING_SIGNAL:
		signal(ending->signal, SIG_DFL);
		raise(ending->signal);
		/* The first process of a container survives the signal. */
		return error_silent(error, 128 + ending->signal);
	case ENDING_TIMEOUT:
		return error_status(error, STATUS_TIMEOUT, "%s", ending->reason.message);
	case ENDING_FAILURE:
		return error_set(error, "%s", ending->reason.message);
	default:
		if (vmm->options.verbose)
			notice("%s", ending->reason.message);
		return 0;
	}
}

static int run(struct vmm *vmm, struct error *error)
{
	if (vmm->options.probe)
		return flush_probe(stdout, error);
	if (memory_plan(&vmm->vm.memory, &vmm->options.memory, error) || open_inputs(vmm, error))
		return -1;
	if (vmm->options.validate)
		return 0;
	if (build(vmm, error) || sandbox_enter(error))
		return -1;
	supervisor_run(&vmm->supervisor);
	return finish(vmm, error);
}

int main(int argc, char **argv)
{
	/* Static, because other threads use it until the process is gone. */
	static struct vmm vmm;
	struct error error;

	prepare_process();
	if (!options_read(&vmm.options, argc, argv, &error))
		return run(&vmm, &error) ? error_report(&error) : STATUS_OK;

	/*
	 * Only errors of parsing get the hint. Later errors may be about values that the user gave
	 * to "pvflush run".
	 */
	error_report(&error);
	if (error.status == STATUS_USAGE)
		fputs("Try 'pvflush-vmm --help'.\n", stderr);
	return error.status;
}

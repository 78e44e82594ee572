// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-vmm: checks its input, builds the machine, confines itself, and runs the guest. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "vmm/boot/acpi.h"
#include "vmm/boot/boot.h"
#include "vmm/devices.h"
#include "vmm/flush/choose.h"
#include "vmm/stats.h"
#include "vmm/kvm/vcpu.h"
#include "vmm/options.h"
#include "vmm/sandbox.h"
#include "vmm/supervisor.h"

struct machine {
	struct vm_config options;
	struct boot boot;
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

	/* Its messages are those of the command that starts it. */
	program_invocation_short_name = "pvflush";

	/* A disk must not get the number of a standard stream that was closed. */
	do
		fd = open("/dev/null", O_RDWR);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);

	/* Too early for statistics; supervisor_catch_signals() takes it over. */
	signal(SIGUSR1, SIG_IGN);
	/* Both become errors of the write, which the writer reports. */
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

/* All that can be checked without KVM. It changes no file. */
static int open_inputs(struct machine *machine, struct error *error)
{
	const struct vm_config *options = &machine->options;

	if (check_output(options, "--stats", options->stats, error) ||
	    check_output(options, "--console", options->console, error) ||
	    boot_open(&machine->boot, options, &machine->vm.memory, error))
		return -1;
	return devices_open(&machine->devices, options, error);
}

static int open_outputs(struct machine *machine, struct error *error)
{
	const char *path = machine->options.stats;

	if (path) {
		machine->stats_file = fopen(path, "we");
		if (!machine->stats_file)
			return error_errno(error, "cannot write statistics to %s", path);
		setvbuf(machine->stats_file, machine->stats_buffer, _IOFBF, BUFSIZ);
	}
	return devices_open_console(&machine->devices, machine->options.console, error);
}

static int build(struct machine *machine, struct error *error)
{
	const struct vm_config *options = &machine->options;
	struct vm *vm = &machine->vm;
	struct boot_entry entry;

	if (vm_create(vm, options, error) || choose_engine(vm, options, error) ||
	    boot_load(&machine->boot, &vm->memory, &entry, error) || open_outputs(machine, error))
		return -1;

	machine->supervisor = (struct supervisor){
		.vm = vm,
		.devices = &machine->devices,
		.stats = &machine->stats,
		.signal_fd = supervisor_catch_signals(error),
		.timeout = options->timeout,
	};
	if (machine->supervisor.signal_fd < 0 ||
	    devices_attach(&machine->devices, vm, options, error) ||
	    vcpus_create(vm, options, error) || vcpu_set_entry(&vm->vcpus[0], &entry, error) ||
	    stats_open(&machine->stats, vm, error))
		return -1;
	if (options->guest_counters)
		stats_attach_ports(&machine->stats, &vm->ports);
	acpi_write_tables(&vm->memory, options, machine->devices.virtio_count);
	return 0;
}

static int finish(struct machine *machine, struct error *error)
{
	struct ending *ending = &machine->vm.ending;

	if (machine->stats_file) {
		stats_print(&machine->stats, machine->stats_file);
		if (fclose(machine->stats_file))
			ending_set(ending, ENDING_FAILURE, "cannot write statistics to %s: %m",
				   machine->options.stats);
	}

	/* The messages below may wait for their reader. */
	supervisor_release_signals();
	if (ending->kind == ENDING_FAILURE)
		devices_print_last_lines(&machine->devices, stderr);

	/* Kept to the end: the verdict no longer changes. */
	pthread_mutex_lock(&ending->lock);
	switch (atomic_load(&ending->kind)) {
	case ENDING_SIGNAL:
		signal(ending->signal, SIG_DFL);
		raise(ending->signal);
		/* The first process of a container is immune. */
		return error_silent(error, 128 + ending->signal);
	case ENDING_TIMEOUT:
		return error_status(error, STATUS_TIMEOUT, "%s", ending->reason.message);
	case ENDING_FAILURE:
		return error_set(error, "%s", ending->reason.message);
	default:
		if (machine->options.verbose)
			notice("%s", ending->reason.message);
		return 0;
	}
}

static int run(struct machine *machine, struct error *error)
{
	if (machine->options.probe)
		return probe_engines(stdout, error);
	if (memory_plan(&machine->vm.memory, &machine->options.memory, error) ||
	    open_inputs(machine, error))
		return -1;
	if (machine->options.validate)
		return 0;
	if (build(machine, error) || sandbox_enter(error))
		return -1;
	supervisor_run(&machine->supervisor);
	return finish(machine, error);
}

int main(int argc, char **argv)
{
	/* Static, because other threads use it until the process is gone. */
	static struct machine machine;
	struct error error;

	prepare_process();
	if (!options_read(&machine.options, argc, argv, &error))
		return run(&machine, &error) ? error_report(&error) : STATUS_OK;

	/* Only here: any later refusal may be of values that the user gave to "pvflush run". */
	error_report(&error);
	if (error.status == STATUS_USAGE)
		fputs("Try 'pvflush-vmm --help'.\n", stderr);
	return error.status;
}

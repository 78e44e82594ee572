// SPDX-License-Identifier: GPL-2.0-only
/* pvflush-vmm: checks its input, builds the machine, confines itself, and runs the guest. */
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "vmm/boot/acpi.h"
#include "vmm/boot/boot.h"
#include "vmm/devices/counters.h"
#include "vmm/devices/devices.h"
#include "vmm/flush/flush.h"
#include "vmm/options.h"
#include "vmm/sandbox.h"
#include "vmm/stats.h"
#include "vmm/supervisor.h"
#include "vmm/vm.h"

enum {
	EXIT_USAGE = 2,
	EXIT_TIMEOUT = 124,
	EXIT_BROKEN = 125
};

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

	if (vm_create(vm, options, error) ||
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
	    vm_add_vcpus(vm, options, &entry, error) || stats_open(&machine->stats, vm, error))
		return -1;
	if (options->guest_counters)
		counters_attach(&vm->ports, &machine->stats);
	acpi_write_tables(&vm->memory, options, machine->devices.virtio_count);
	return 0;
}

static int fail(int status, const struct error *error)
{
	fprintf(stderr, "pvflush: %s\n", error->message);
	if (status == EXIT_USAGE)
		fputs("Try 'pvflush-vmm --help'.\n", stderr);
	return status;
}

static int end_by_signal(int number)
{
	signal(number, SIG_DFL);
	raise(number);
	/* The first process of a container is immune. */
	return 128 + number;
}

static int finish(struct machine *machine)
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
		return end_by_signal(ending->signal);
	case ENDING_TIMEOUT:
		return fail(EXIT_TIMEOUT, &ending->reason);
	case ENDING_FAILURE:
		return fail(EXIT_BROKEN, &ending->reason);
	default:
		if (machine->options.verbose)
			fprintf(stderr, "pvflush: %s\n", ending->reason.message);
		return EXIT_SUCCESS;
	}
}

static int probe(void)
{
	struct error error;
	int kvm_fd = vm_open_kvm(&error);

	if (kvm_fd < 0 || flush_probe(kvm_fd, stdout, &error))
		return fail(EXIT_BROKEN, &error);
	return EXIT_SUCCESS;
}

static int run(struct machine *machine)
{
	struct error error;

	if (memory_plan(&machine->vm.memory, &machine->options.memory, &error))
		return fail(EXIT_USAGE, &error);
	if (open_inputs(machine, &error))
		return fail(EXIT_BROKEN, &error);
	if (machine->options.validate)
		return EXIT_SUCCESS;
	if (build(machine, &error) || sandbox_enter(&error))
		return fail(EXIT_BROKEN, &error);
	supervisor_run(&machine->supervisor);
	return finish(machine);
}

int main(int argc, char **argv)
{
	/* Static, because other threads use it until the process is gone. */
	static struct machine machine;
	struct error error;

	prepare_process();
	if (options_read(&machine.options, argc, argv, &error))
		return error.status == STATUS_OK ? STATUS_OK : fail(EXIT_USAGE, &error);
	return machine.options.probe ? probe() : run(&machine);
}

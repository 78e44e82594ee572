// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/initramfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "cli/vm/guest/copy.h"
#include "cli/vm/guest/cpio.h"
#include "cli/vm/guest/modules.h"
#include "cli/vm/guest/plan.h"
#include "shared/lib/error.h"
#include "shared/lib/path.h"
#include "shared/lib/signals.h"
#include "shared/protocol/plan.h"

/* Debian's busybox-static installs this. */
#define HOST_BUSYBOX "/bin/busybox"

/* The memory that a Debian kernel needs for itself while it unpacks an initramfs. */
#define KERNEL_MEMORY (96 * MIB)

static int add_programs(struct cpio *cpio, const struct kernel *kernel, struct error *error)
{
	char *init = path_of_part("pvflush-init");
	bool failed =
		cpio_add_directory(cpio, GUEST_HOME, 0755, error) ||
		cpio_add_directory(cpio, GUEST_PLAN, 0755, error) ||
		cpio_add_file(cpio, GUEST_INIT, init, error) ||
		cpio_add_file(cpio, GUEST_BUSYBOX, HOST_BUSYBOX, error) ||
		(kernel->driver && modules_add_file(cpio, GUEST_DRIVER, kernel->driver, error));

	free(init);
	return failed ? -1 : 0;
}

/* The modules that a guest is to load, each as "NAME [PARAMETER...]". */
struct wanted_modules {
	/* First come those for the channel, then those for other devices, and then the user's. */
	struct strings requests;
	size_t channel_end, devices_end; /* where the first two groups end */
	char *driver_parameters;
};

static void want_device_modules(struct wanted_modules *wanted, const struct machine *machine,
				const struct boot *boot)
{
	const struct vm_config *vm = &machine->vm;
	struct strings *requests = &wanted->requests;

	if (boot->channel == CHANNEL_VIRTIO)
		strings_append(requests, machine->launcher->virtio_transport, "virtio_console");
	wanted->channel_end = requests->count;

	if (boot->channel != CHANNEL_VIRTIO && (vm->disk_count || vm->share_count || vm->tap))
		strings_add(requests, machine->launcher->virtio_transport);
	if (vm->disk_count)
		strings_add(requests, "virtio_blk");
	if (vm->share_count)
		strings_add(requests, "virtiofs");
	if (machine->root)
		strings_add(requests, "overlay");
	if (vm->tap)
		strings_add(requests, "virtio_net");
	wanted->devices_end = requests->count;
}

/* A --module that names our driver only gives it parameters, since the kernel does not have it. */
static void want_user_modules(struct wanted_modules *wanted, const struct machine *machine)
{
	struct text parameters;
	FILE *stream = text_open(&parameters);

	if (!machine->no_driver)
		machine_print_driver_switches(machine, "", stream);
	for (size_t i = 0; i < machine->modules.count; i++) {
		const char *for_driver = modules_driver_parameters(machine->modules.items[i]);

		if (for_driver)
			fputs(for_driver, stream);
		else
			strings_add(&wanted->requests, machine->modules.items[i]);
	}
	wanted->driver_parameters = text_close(&parameters);
}

/* Init loads @channel_list first, and @main_list once it can report errors through the channel. */
static int add_kernel_modules(struct cpio *cpio, const struct kernel *kernel,
			      const struct wanted_modules *wanted, struct strings *channel_list,
			      struct strings *main_list, struct error *error)
{
	const struct strings *requests = &wanted->requests;

	if (!kernel->modules) {
		if (requests->count > wanted->devices_end)
			return error_usage(error,
					   "--module needs --modules for a kernel given by path");
		if (requests->count)
			notice("without --modules, the guest sees only devices whose drivers are built in");
		return 0;
	}
	if (modules_add(cpio, kernel->modules, requests, 0, wanted->channel_end, channel_list,
			error))
		return -1;
	return modules_add(cpio, kernel->modules, requests, wanted->channel_end, requests->count,
			   main_list, error);
}

static int list_driver(struct strings *main_list, const struct machine *machine,
		       const struct kernel *kernel, const char *parameters, struct error *error)
{
	if (machine->no_driver && *parameters)
		return error_usage(error, "--no-driver leaves no driver for --module");
	if (machine->no_driver)
		return 0;
	if (kernel->driver)
		strings_append(main_list, GUEST_DRIVER, parameters, "yes");
	else
		notice("no driver is loaded: a kernel given by path needs --driver");
	return 0;
}

/* The host module comes last, since it needs KVM's modules. */
static int add_host_module(struct cpio *cpio, const struct kernel *kernel,
			   struct strings *main_list, struct error *error)
{
	if (!kernel->host_module)
		return 0;
	strings_append(main_list, LAB_HOST_MODULE, "", "yes");
	return modules_add_file(cpio, LAB_HOST_MODULE, kernel->host_module, error);
}

static int add_modules(struct cpio *cpio, const struct machine *machine,
		       const struct kernel *kernel, const struct boot *boot, struct error *error)
{
	struct strings channel_list = { 0 }, main_list = { 0 };
	struct wanted_modules wanted = { 0 };
	bool failed;

	want_device_modules(&wanted, machine, boot);
	want_user_modules(&wanted, machine);
	failed = add_kernel_modules(cpio, kernel, &wanted, &channel_list, &main_list, error) ||
		 list_driver(&main_list, machine, kernel, wanted.driver_parameters, error) ||
		 add_host_module(cpio, kernel, &main_list, error) ||
		 plan_add_list(cpio, GUEST_PLAN PLAN_CHANNEL_MODULES, &channel_list, error) ||
		 plan_add_list(cpio, GUEST_PLAN PLAN_MODULES, &main_list, error);

	strings_free(&wanted.requests);
	free(wanted.driver_parameters);
	strings_free(&channel_list);
	strings_free(&main_list);
	return failed ? -1 : 0;
}

/*
 * Copies the user's @initrd to the start of @fd. The kernel unpacks one archive after another, and
 * expects each to start at a multiple of four bytes.
 */
static int copy_initrd(int fd, const char *initrd, struct error *error)
{
	int source = open(initrd, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t count = -1;

	/*
	 * A signal to stop ends this loop without an error. The first cpio_add_*() then reports it.
	 */
	if (source >= 0)
		while ((count = sendfile(fd, source, NULL, 16 * MIB)) > 0 &&
		       !signals_stop_request())
			;
	if (count < 0) {
		error_errno(error, "cannot copy the initrd %s", initrd);
	} else {
		/*
		 * An LZ4 stream has no end mark, so at least four zero bytes must follow the
		 * initrd.
		 */
		lseek(fd, (lseek(fd, 0, SEEK_CUR) + 7) & ~(off_t)3, SEEK_SET);
	}
	close(source);
	return count < 0 ? -1 : 0;
}

/*
 * The --memory that the error advises is above @needed, to allow for a larger kernel and many
 * vCPUs.
 */
static int check_fit(const struct machine *machine, uint64_t size, uint64_t needed,
		     struct error *error)
{
	if (machine->vm.memory.size >= needed)
		return 0;
	return error_set(
		error,
		"%s of memory is too little: the kernel and an initramfs of %s need at least %s; try --memory %" PRIu64
		"M",
		size_format(machine->vm.memory.size).text,
		size_format(size_round_up(size, MIB)).text,
		size_format(size_round_up(needed, MIB)).text,
		size_round_up(needed + KERNEL_MEMORY, 64 * MIB) / MIB);
}

static int write_archive(int fd, const struct machine *machine, const struct kernel *kernel,
			 const struct boot *boot, const struct job *job, struct error *error)
{
	uint64_t initrd_size = (uint64_t)lseek(fd, 0, SEEK_CUR), memory = machine->vm.memory.size;
	uint64_t taken = KERNEL_MEMORY + cpio_cost(initrd_size);
	struct cpio cpio;
	int failed = cpio_open(&cpio, fd, memory > taken ? memory - taken : 0, error);
	struct error ignored;

	failed = failed ?: add_programs(&cpio, kernel, error);
	failed = failed ?: add_modules(&cpio, machine, kernel, boot, error);
	failed = failed ?: copy_from_host(&cpio, machine, &job->files, error);
	failed = failed ?: plan_add(&cpio, machine, boot, job, error);
	failed = failed ?: check_fit(machine, initrd_size + cpio.size, taken + cpio.cost, error);

	return cpio_close(&cpio, failed ? &ignored : error) ?: failed;
}

int initramfs_write(const struct machine *machine, const struct kernel *kernel,
		    const struct boot *boot, const struct job *job, struct error *error)
{
	int fd = open(boot->initrd, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int failed;

	if (fd < 0)
		return error_errno(error, "cannot write %s", boot->initrd);

	failed = machine->initrd ? copy_initrd(fd, machine->initrd, error) : 0;
	failed = failed ?: write_archive(fd, machine, kernel, boot, job, error);
	close(fd);
	return failed;
}

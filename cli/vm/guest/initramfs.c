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

/* From Debian's busybox-static. */
#define HOST_BUSYBOX "/bin/busybox"

/* What a Debian kernel needs for itself while it unpacks. */
#define KERNEL_MEMORY (96 * MIB)

static int add_programs(struct cpio *cpio, const struct kernel *kernel, struct error *error)
{
	char *init = path_of_part("pvflush-init");
	int failed = cpio_add_directory(cpio, GUEST_HOME, 0755, error)	       ?:
			     cpio_add_directory(cpio, GUEST_PLAN, 0755, error) ?:
			     cpio_add_file(cpio, GUEST_INIT, init, error)      ?:
			     cpio_add_file(cpio, GUEST_BUSYBOX, HOST_BUSYBOX, error);

	free(init);
	if (!failed && kernel->driver)
		failed = modules_add_file(cpio, GUEST_DRIVER, kernel->driver, error);
	return failed;
}

/* The channel's modules come first, and are listed apart. */
static size_t list_requests(const struct machine *machine, const struct boot *boot,
			    struct strings *requests)
{
	size_t channel_count;

	if (boot->channel == CHANNEL_VIRTIO)
		strings_append(requests, machine->launcher->virtio_transport, "virtio_console");
	channel_count = requests->count;
	if (!channel_count &&
	    (machine->vm.disk_count || machine->vm.share_count || machine->vm.tap))
		strings_add(requests, machine->launcher->virtio_transport);
	if (machine->vm.disk_count)
		strings_add(requests, "virtio_blk");
	if (machine->vm.share_count)
		strings_add(requests, "virtiofs");
	if (machine->root)
		strings_add(requests, "overlay");
	if (machine->vm.tap)
		strings_add(requests, "virtio_net");
	return channel_count;
}

static int add_modules(struct cpio *cpio, const struct machine *machine,
		       const struct kernel *kernel, const struct boot *boot, struct error *error)
{
	struct strings requests = { 0 }, channel = { 0 }, rest = { 0 };
	size_t channel_count = list_requests(machine, boot, &requests);
	size_t own_count = requests.count;
	struct text driver_parameters;
	FILE *stream = text_open(&driver_parameters);
	char *parameters;
	bool failed = false;

	if (machine->hyperv && !machine->no_driver)
		fputs("hyperv=1 ", stream);
	for (size_t i = 0; i < machine->modules.count; i++) {
		const char *for_driver = modules_driver_parameters(machine->modules.items[i]);

		if (for_driver)
			fputs(for_driver, stream);
		else
			strings_add(&requests, machine->modules.items[i]);
	}
	parameters = text_close(&driver_parameters);

	if (kernel->modules)
		failed = modules_add(cpio, kernel->modules, &requests, 0, channel_count, &channel,
				     error) ||
			 modules_add(cpio, kernel->modules, &requests, channel_count,
				     requests.count, &rest, error);
	else if (requests.count > own_count)
		failed = error_usage(error, "--module needs --modules for a kernel given by path");
	else if (own_count)
		notice("without --modules, the guest sees only devices whose drivers are built in");

	if (kernel->driver && !machine->no_driver)
		strings_append(&rest, GUEST_DRIVER, parameters, "yes");
	else if (!machine->no_driver)
		notice("no driver is loaded: a kernel given by path needs --driver");
	else if (*parameters)
		failed = failed || error_usage(error, "--no-driver leaves no driver for --module");

	failed = failed || plan_add_list(cpio, GUEST_PLAN PLAN_CHANNEL_MODULES, &channel, error) ||
		 plan_add_list(cpio, GUEST_PLAN PLAN_MODULES, &rest, error);
	strings_free(&requests);
	strings_free(&channel);
	strings_free(&rest);
	free(parameters);
	return failed ? -1 : 0;
}

/* The kernel unpacks archives one after another, each from a multiple of four bytes. */
static int start_with(int fd, const char *initrd, struct error *error)
{
	int source = open(initrd, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	ssize_t count = -1;

	/* After a signal to stop, it is adding the first entry that fails. */
	if (source >= 0)
		while ((count = sendfile(fd, source, NULL, 16 * MIB)) > 0 &&
		       !signals_stop_request())
			;
	if (count < 0) {
		error_errno(error, "cannot copy the initrd %s", initrd);
	} else {
		/* Four more zeros tell LZ4, which has no end mark, where to stop. */
		lseek(fd, (lseek(fd, 0, SEEK_CUR) + 7) & ~(off_t)3, SEEK_SET);
	}
	close(source);
	return count < 0 ? -1 : 0;
}

/* The advice leaves a margin, for a larger kernel and for many vCPUs. */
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
	struct error later;

	failed = failed ?: add_programs(&cpio, kernel, error);
	failed = failed ?: add_modules(&cpio, machine, kernel, boot, error);
	failed = failed ?: copy_from_host(&cpio, machine, &job->files, error);
	failed = failed ?: plan_add(&cpio, machine, boot, job, error);
	failed = failed ?: check_fit(machine, initrd_size + cpio.size, taken + cpio.cost, error);

	return cpio_close(&cpio, failed ? &later : error) ?: failed;
}

int initramfs_write(const struct machine *machine, const struct kernel *kernel,
		    const struct boot *boot, const struct job *job, struct error *error)
{
	int fd = open(boot->initrd, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int failed;

	if (fd < 0)
		return error_errno(error, "cannot write %s", boot->initrd);

	failed = machine->initrd ? start_with(fd, machine->initrd, error) : 0;
	failed = failed ?: write_archive(fd, machine, kernel, boot, job, error);
	close(fd);
	return failed;
}

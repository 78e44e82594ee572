// SPDX-License-Identifier: GPL-2.0-only
#include "cli/guest/initramfs.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

#include "cli/guest/copy.h"
#include "cli/guest/cpio.h"
#include "cli/guest/modules.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/abi/plan.h"

/* From Debian's busybox-static. */
#define HOST_BUSYBOX "/bin/busybox"

/* What a Debian kernel needs for itself while it unpacks. */
#define KERNEL_MEMORY (96 * MIB)

static int add_list(struct cpio *cpio, const char *path, const struct strings *list)
{
	char *data = NULL;
	size_t size = 0;
	FILE *stream = checked(open_memstream(&data, &size));
	int status;

	for (size_t i = 0; i < list->count; i++)
		fwrite(list->items[i], 1, strlen(list->items[i]) + 1, stream);
	fclose(stream);
	status = cpio_add_data(cpio, path, data, size);
	free(data);
	return status;
}

static int add_text(struct cpio *cpio, const char *path, const char *text)
{
	return cpio_add_data(cpio, path, text, *text ? strlen(text) + 1 : 0);
}

static int add_programs(struct cpio *cpio, const struct kernel *kernel)
{
	char *init = path_of_part("pvflush-init");
	int status = cpio_add_directory(cpio, GUEST_HOME, 0755)		?:
			     cpio_add_directory(cpio, GUEST_PLAN, 0755) ?:
			     cpio_add_file(cpio, GUEST_INIT, init)	?:
			     cpio_add_file(cpio, GUEST_BUSYBOX, HOST_BUSYBOX);

	free(init);
	if (!status && kernel->driver)
		status = cpio_add_file(cpio, GUEST_DRIVER, kernel->driver);
	return status;
}

static int add_modules(struct cpio *cpio, const struct machine *machine,
		       const struct kernel *kernel, const struct boot *boot)
{
	struct strings channel = { 0 }, devices = { 0 };
	struct strings channel_list = { 0 }, list = { 0 };
	int status = STATUS_OK;

	if (boot->channel == CHANNEL_VIRTIO)
		strings_append(&channel, machine->launcher->virtio_transport, "virtio_console");
	if (machine->disks.count)
		strings_add(&devices, "virtio_blk");
	if (machine->shares.count)
		strings_add(&devices, "virtiofs");
	if (machine->tap)
		strings_add(&devices, "virtio_net");
	strings_extend(&devices, &machine->modules);

	if (kernel->modules)
		status = modules_add(cpio, kernel->modules, &channel, &channel_list) ?:
				 modules_add(cpio, kernel->modules, &devices, &list);
	else if (machine->modules.count)
		status = fail_usage("--module needs --modules for a kernel given by path");
	else if (devices.count)
		notice("without --modules, the guest sees only devices whose drivers are built in");

	if (kernel->driver && !machine->no_driver)
		strings_append(&list, GUEST_DRIVER, "");
	else if (!machine->no_driver)
		notice("no driver is loaded: a kernel given by path needs --driver");

	status = status ?: add_list(cpio, GUEST_PLAN PLAN_CHANNEL_MODULES, &channel_list);
	status = status ?: add_list(cpio, GUEST_PLAN PLAN_MODULES, &list);
	strings_free(&channel);
	strings_free(&devices);
	strings_free(&channel_list);
	strings_free(&list);
	return status;
}

static int add_plan(struct cpio *cpio, const struct machine *machine, const struct boot *boot,
		    const struct job *job)
{
	const char *device =
		boot->channel == CHANNEL_VIRTIO ? machine->launcher->virtio_channel : "/dev/ttyS1";
	char *directory = getcwd(NULL, 0);
	bool mirrored = directory && !path_is_under(directory, "/proc") &&
			!path_is_under(directory, "/sys");
	struct strings shares = { 0 };
	int status;

	for (size_t i = 0; i < machine->shares.count; i++) {
		char *share = path_absolute(machine->shares.items[i]);

		strings_add(&shares, share);
		free(share);
	}

	status = add_text(cpio, GUEST_PLAN PLAN_CHANNEL, device);
	status = status ?: add_list(cpio, GUEST_PLAN PLAN_SHARES, &shares);
	status = status ?: add_text(cpio, GUEST_PLAN PLAN_DIRECTORY, mirrored ? directory : "/");
	status = status ?: add_list(cpio, GUEST_PLAN PLAN_ENVIRONMENT, &job->environment);
	status = status ?: add_text(cpio, GUEST_PLAN PLAN_TERMINAL, job->terminal ? "yes" : "");
	status = status ?:
			  add_text(cpio, GUEST_PLAN PLAN_START_CPUS,
				   boot->init_starts_cpus ? "yes" : "");
	status = status ?: add_list(cpio, GUEST_PLAN PLAN_COMMAND, &job->command);
	strings_free(&shares);
	free(directory);
	return status;
}

/* The kernel unpacks archives one after another, each from a multiple of four bytes. */
static int start_with(int fd, const char *initrd)
{
	int source = open(initrd, O_RDONLY | O_CLOEXEC);
	ssize_t count = -1;

	if (source >= 0)
		while ((count = sendfile(fd, source, NULL, GIB)) > 0)
			;
	if (count < 0) {
		notice_errno("cannot copy the initrd %s", initrd);
	} else {
		/* Four more zeros tell LZ4, which has no end mark, where to stop. */
		lseek(fd, (lseek(fd, 0, SEEK_CUR) + 7) & ~(off_t)3, SEEK_SET);
	}
	close(source);
	return count < 0 ? STATUS_FAILED : STATUS_OK;
}

/*
 * The archive and its files are both in RAM for a moment, and the root file system takes no more
 * than half of what the archive leaves.
 */
static int check_fit(const struct machine *machine, uint64_t size)
{
	uint64_t needed = 3 * size + KERNEL_MEMORY;

	if (machine->memory >= needed)
		return STATUS_OK;
	return fail(
		"%s of memory is too little: the kernel and an initramfs of %s need at least %s",
		size_format(machine->memory).text, size_format(size_round_up(size, MIB)).text,
		size_format(size_round_up(needed, MIB)).text);
}

static int write_archive(int fd, const struct machine *machine, const struct kernel *kernel,
			 const struct boot *boot, const struct job *job)
{
	struct cpio cpio;
	int status = cpio_open(&cpio, fd);
	int close_status;

	status = status ?: add_programs(&cpio, kernel);
	status = status ?: add_modules(&cpio, machine, kernel, boot);
	for (size_t i = 0; !status && i < machine->copies.count; i++)
		status = copy_from_host(&cpio, machine->copies.items[i]);
	for (size_t i = 0; !status && i < job->files.count; i++)
		status = copy_from_host(&cpio, job->files.items[i]);
	status = status ?: add_plan(&cpio, machine, boot, job);

	close_status = cpio_close(&cpio);
	return status ?: close_status;
}

int initramfs_write(const struct machine *machine, const struct kernel *kernel,
		    const struct boot *boot, const struct job *job)
{
	int fd = open(boot->initrd, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
	int status;

	if (fd < 0)
		return fail_errno("cannot write %s", boot->initrd);

	status = machine->initrd ? start_with(fd, machine->initrd) : STATUS_OK;
	status = status ?: write_archive(fd, machine, kernel, boot, job);
	status = status ?: check_fit(machine, (uint64_t)lseek(fd, 0, SEEK_CUR));
	close(fd);
	return status;
}

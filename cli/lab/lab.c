// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "cli/vm/guest/cpio.h"
#include "cli/vm/guest/kernel.h"
#include "cli/vm/host.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/virtiofsd.h"
#include "kernel_table.h"

/* For the lab's kernel, its page cache and the VMM. The host backs only what is touched. */
#define LAB_OWN_MEMORY GIB

static bool needs_lab(const struct machine *machine, const char *obstacle)
{
	return machine->launcher->needs_kvm && (machine->lab == LAB_ALWAYS || obstacle);
}

bool lab_is_needed(const struct machine *machine)
{
	return needs_lab(machine, host_kvm_obstacle());
}

bool lab_will_host(const struct machine *machine)
{
	return lab_is_needed(machine) || (machine->launcher->needs_kvm && host_is_emulated());
}

int lab_decide(const struct machine *machine, bool *use_lab, struct error *error)
{
	static bool announced;
	const char *obstacle = host_kvm_obstacle();

	*use_lab = needs_lab(machine, obstacle);
	if (*use_lab && machine->lab == LAB_NEVER)
		return error_set(error, "no hardware KVM (%s), and --lab never forbids the lab",
				 obstacle);
	if (*use_lab && machine->lab == LAB_AUTO && !announced) {
		notice("no hardware KVM (%s); using the emulated lab", obstacle);
		announced = true;
	}
	return 0;
}

static int check_visible(const char *path, struct error *error)
{
	char *resolved = realpath(path, NULL);
	bool hidden = resolved && path_is_under(resolved, "/dev");

	free(resolved);
	return hidden ? error_set(error, "the lab has its own /dev, and cannot reach %s", path) : 0;
}

/* A lock taken inside the lab is not seen outside it. */
static int lock_disk(const struct path_option *disk, struct error *error)
{
	struct flock lock = { .l_type = disk->read_only ? F_RDLCK : F_WRLCK };
	static struct strings locked;
	int fd;

	if (strings_contain(&locked, disk->path))
		return 0;
	strings_add(&locked, disk->path);
	fd = open(disk->path, (disk->read_only ? O_RDONLY : O_RDWR) | O_CLOEXEC);
	if (fd >= 0 && !fcntl(fd, F_OFD_SETLK, &lock))
		return 0;
	if (errno == EAGAIN)
		return error_set(error, "the disk %s is in use by another VM", disk->path);
	return error_errno(error, "cannot lock the disk %s", disk->path);
}

static int check_machine(const struct machine *machine, struct error *error)
{
	int failed = 0;

	if (machine->connect && machine->launcher == &launcher_libvirt)
		return error_set(
			error, "the lab cannot reach this machine's libvirtd; leave out --connect");
	if (machine->vm.tap)
		return error_set(
			error,
			"the lab cannot reach the host's tap device %s; make one inside it, under \"pvflush lab\"",
			machine->vm.tap);
	if (machine->gdb) {
		char *socket = path_absolute(machine->gdb);

		failed = check_visible(dirname(socket), error);
		free(socket);
	}
	for (size_t i = 0; !failed && i < machine->vm.disk_count; i++)
		failed = check_visible(machine->vm.disks[i].path, error) ?:
				 lock_disk(&machine->vm.disks[i], error);
	for (size_t i = 0; !failed && i < machine->vm.share_count; i++)
		failed = check_visible(machine->vm.shares[i].path, error);
	return failed;
}

void lab_add_settings(const struct lab_settings *settings, struct strings *argv)
{
	if (settings->cpu == LAB_CPU_INTEL)
		strings_add(argv, "--lab-cpu=intel");
	if (settings->npt == LAB_NPT_OFF)
		strings_add(argv, "--lab-npt=off");
	if (settings->cpus)
		strings_addf(argv, "--lab-cpus=%u", settings->cpus);
	if (settings->threads)
		strings_addf(argv, "--lab-threads=%u", settings->threads);
}

/* Names our VMM's files to a lab that sees no others. Returns the memory that they take there. */
static uint64_t add_files(const struct boot *boot, struct strings *argv)
{
	const char *const inputs[] = { boot->kernel, boot->initrd };
	uint64_t memory = 0;
	struct stat file;

	for (size_t i = 0; i < ARRAY_SIZE(inputs); i++) {
		if (!inputs[i] || stat(inputs[i], &file))
			continue;
		strings_addf(argv, "--copy=%s", inputs[i]);
		memory += cpio_cost((uint64_t)file.st_size);
	}
	strings_addf(argv, "--output=%s", boot->console);
	if (boot->stats)
		strings_addf(argv, "--output=%s", boot->stats);
	return memory;
}

/* "pvflush lab" would do so by itself, but within the machine's time limit. */
static int fetch(const struct lab_settings *settings, struct error *error)
{
	bool is_intel = settings->cpu == LAB_CPU_INTEL;
	struct strings unused = { 0 };
	struct kernel kernel;
	int failed =
		kernel_find(&kernel, &(struct machine){ .kernel = KERNEL_OF_LAB }, false, error);

	if (!failed && (is_intel || settings->threads > 1))
		failed = launcher_add_emulator(is_intel ? "bochs" : "qemu", &unused, error);
	kernel_free(&kernel);
	strings_free(&unused);
	return failed;
}

int lab_wrap(const struct machine *machine, const struct boot *boot, struct strings *argv,
	     struct error *error)
{
	uint64_t size = machine->vm.memory.size, page = machine->vm.memory.huge_page_size;
	uint64_t own = LAB_OWN_MEMORY;
	const struct path_option *shares = machine->vm.shares;
	struct strings wrapped = { 0 };

	strings_add_part(&wrapped, "pvflush");
	strings_add(&wrapped, "lab");
	lab_add_settings(&machine->lab_settings, &wrapped);
	if (machine->lab_settings.cpu == LAB_CPU_INTEL)
		own += add_files(boot, &wrapped);
	if (machine->gdb)
		strings_addf(&wrapped, "--gdb=%s", machine->gdb);
	if (page)
		strings_addf(&wrapped, "--append=hugepagesz=%" PRIu64 "M hugepages=%" PRIu64,
			     page / MIB, size_round_up(size, page) / page);
	/* The lab's kernel and the hole below 4 GiB each spoil an aligned huge page. */
	strings_addf(&wrapped, "--memory=%" PRIu64 "M", (size + size / 32 + own + 2 * page) / MIB);
	/*
	 * The lab sees the rest through 9p, which makes no sockets, and loses unlinked files. But
	 * that needs no namespaces, which a container may deny to virtiofsd.
	 */
	for (size_t i = 0; i < machine->vm.share_count; i++)
		if (!shares[i].read_only &&
		    (file_is_same(shares[i].path, "/") || virtiofsd_works(shares[i].path)))
			path_option_format(&shares[i], "--share", &wrapped);
	strings_add(&wrapped, "--");
	strings_extend(&wrapped, argv);

	strings_free(argv);
	*argv = wrapped;
	if (check_machine(machine, error))
		return -1;
	return machine->dry_run ? 0 : fetch(&machine->lab_settings, error);
}

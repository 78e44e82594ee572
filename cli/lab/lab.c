// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/lab.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>

#include "cli/lab/amd.h"
#include "cli/lab/intel.h"
#include "cli/vm/guest/kernel.h"
#include "cli/vm/launch/libvirt.h"
#include "shared/lib/path.h"
#include "kernel_table.h"

/* For the lab's kernel, its page cache and the VMM. This machine backs only what is touched. */
#define LAB_OWN_MEMORY GIB

/*
 * Until late in its boot, Linux gives every timer tick even to an idle CPU. The ticks of a few dozen
 * vCPUs are more than one emulated CPU can serve, and the boot would never end.
 */
#define LAB_BOOT_CPUS 4

static const struct lab_model *model_of(const struct lab_options *options)
{
	return options->cpu == LAB_CPU_INTEL ? &intel_lab : &amd_lab;
}

const struct lab_options *lab_options_of(const struct machine *machine)
{
	return machine->host.context;
}

static int check_visible(const char *path, struct error *error)
{
	char *resolved = realpath(path, NULL);
	bool hidden = resolved && path_is_under(resolved, "/dev");

	free(resolved);
	return hidden ? error_set(error, "the lab has its own /dev, and cannot reach %s", path) : 0;
}

/* Refuses a guest that needs one of this machine's devices or daemons, which no lab can reach. */
static int check_reachable(const struct machine *guest, struct error *error)
{
	int failed = 0;

	if (guest->connect && guest->launcher == &launcher_libvirt)
		return error_set(
			error, "the lab cannot reach this machine's libvirtd; leave out --connect");
	if (guest->vm.tap)
		return error_set(
			error,
			"the lab cannot reach the host's tap device %s; make one inside it, under \"pvflush lab\"",
			guest->vm.tap);
	if (guest->gdb) {
		char *socket = path_absolute(guest->gdb);

		failed = check_visible(dirname(socket), error);
		free(socket);
	}
	for (size_t i = 0; !failed && i < guest->vm.disk_count; i++)
		failed = check_visible(guest->vm.disks[i].path, error);
	for (size_t i = 0; !failed && i < guest->vm.share_count; i++)
		failed = check_visible(guest->vm.shares[i].path, error);
	return failed;
}

/* The VMM locks its disks too, but other processes cannot see a lock that is taken in the lab. */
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

static void announce_once(const struct lab_options *options)
{
	static bool announced;

	if (options->use == LAB_AUTO && !announced)
		notice("no hardware KVM (%s); using the emulated lab", host_kvm_obstacle());
	announced = true;
}

/* "pvflush lab" would fetch these by itself, but that would count against the guest's time limit. */
static int fetch_ahead(const struct machine *guest, struct error *error)
{
	const struct machine lab = { .kernel = KERNEL_OF_LAB,
				     .loads_host_module = guest->host_module };
	const struct lab_options *options = lab_options_of(guest);
	struct kernel kernel;
	int failed = kernel_find(&kernel, &lab, false, error);

	kernel_free(&kernel);
	return failed ?: model_of(options)->fetch_emulator(options, error);
}

/* Gives the lab room for the guest's @memory, and @file_bytes more. */
static void add_memory(struct strings *argv, const struct memory_config *memory,
		       uint64_t file_bytes)
{
	uint64_t size = memory->size, page = memory->huge_page_size;
	/*
	 * The lab's struct pages and page tables grow with the guest's memory. The lab's kernel and the
	 * hole below 4 GiB each spoil one aligned huge page.
	 */
	uint64_t overhead = LAB_OWN_MEMORY + size / 32 + 2 * page;

	if (page)
		strings_addf(argv, "--append=hugepagesz=%" PRIu64 "M hugepages=%" PRIu64,
			     page / MIB, size_round_up(size, page) / page);
	strings_addf(argv, "--memory=%" PRIu64 "M", (size + overhead + file_bytes) / MIB);
}

static int wrap_in_lab(const struct machine *guest, const struct boot *boot, struct strings *argv,
		       struct error *error)
{
	const struct lab_options *options = lab_options_of(guest);
	struct strings wrapped = { 0 };
	uint64_t file_bytes;

	announce_once(options);
	if (check_reachable(guest, error))
		return -1;
	for (size_t i = 0; i < guest->vm.disk_count; i++)
		if (lock_disk(&guest->vm.disks[i], error))
			return -1;

	strings_add_part(&wrapped, "pvflush");
	strings_add(&wrapped, "lab");
	lab_options_format(options, &wrapped);
	if (guest->host_module)
		strings_add(&wrapped, "--host-module");
	if (guest->gdb)
		strings_addf(&wrapped, "--gdb=%s", guest->gdb);
	file_bytes = model_of(options)->pass_files(guest, boot, &wrapped);
	add_memory(&wrapped, &guest->vm.memory, file_bytes);
	strings_add(&wrapped, "--");
	strings_extend(&wrapped, argv);
	strings_free(argv);
	*argv = wrapped;
	return guest->dry_run ? 0 : fetch_ahead(guest, error);
}

static int check_by_model(const struct machine *guest, struct error *error)
{
	const struct lab_options *options = lab_options_of(guest);

	return model_of(options)->check_guest(options, guest, error);
}

static int refuse_without_kvm(const struct machine *guest, struct error *error)
{
	(void)guest;
	return error_set(error, "no hardware KVM (%s), and --lab never forbids the lab",
			 host_kvm_obstacle());
}

/* The limits of a KVM that runs on an emulated CPU. */
static void describe_emulated_kvm(struct vm_host *host)
{
	host->is_emulated = true;
	host->most_boot_cpus = LAB_BOOT_CPUS;
	/* The emulated CPU does not hand a guest's debug traps to KVM. */
	host->debugger_warning =
		"in the lab hbreak never stops, and break crashes the guest; --vmm emulator has both";
}

static void describe_lab(struct vm_host *host, const struct lab_options *options)
{
	describe_emulated_kvm(host);
	host->is_separate = true;
	host->check = options->use == LAB_NEVER ? refuse_without_kvm : check_by_model;
	host->wrap = wrap_in_lab;
}

static void describe_own_kvm(struct vm_host *host)
{
	/* This process may itself run under "pvflush lab". */
	if (host_is_emulated())
		describe_emulated_kvm(host);
	if (!host_has_nested_paging())
		host->nested_paging_obstacle = "and this host's KVM uses neither";
	host->require_module = host_require_module;
}

int lab_choose_host(const struct lab_options *options, struct machine *machine, struct error *error)
{
	struct vm_host *host = &machine->host;

	*host = (struct vm_host){ .context = options };
	if (!machine->launcher->needs_kvm) {
		machine->launcher = model_of(options)->emulator;
		host->is_emulated = true;
		host->check = check_by_model;
	} else if (options->use == LAB_ALWAYS || host_kvm_obstacle()) {
		describe_lab(host, options);
	} else {
		describe_own_kvm(host);
	}
	if (options->npt == LAB_NPT_OFF)
		host->nested_paging_obstacle = "which --lab-npt off takes away";
	return lab_options_check(options, error) ?: path_require_part("pvflush-init", error);
}

bool lab_is_available(const struct lab_options *options)
{
	return model_of(options)->is_available();
}

void lab_format_conditions(const struct machine *machine, struct strings *argv)
{
	struct lab_options options = *lab_options_of(machine);

	options.cpus = options.cpus > 1 ? options.cpus : 0;
	options.threads = options.threads > 1 ? options.threads : 0;
	if (machine->host.is_separate)
		lab_options_format(&options, argv);
	else if (!machine->launcher->needs_kvm)
		lab_options_format(&(struct lab_options){ .cpu = options.cpu }, argv);
}

int lab_prepare(const struct lab_options *options, struct machine *lab, struct job *job,
		const char *program, struct error *error)
{
	lab->vm.vcpu_count = options->cpus ?: options->threads ?: 1;
	return lab_options_check(options, error) ?:
		       model_of(options)->prepare(options, lab, job, program, error);
}

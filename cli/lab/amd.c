// SPDX-License-Identifier: GPL-2.0-only
#include "cli/lab/amd.h"

#include <mntent.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/lab/emulator.h"
#include "cli/vm/launch/qemu.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "shared/lib/virtiofsd.h"
#include "shared/protocol/plan.h"

/* The channel and the two exports of add_exports() each take a slot. */
#define MOST_SHARES (Q35_DEVICE_SLOTS - 3U)

/*
 * Exports this machine's files twice through 9p. tools/lab/enter mounts "system" with a cache, for
 * programs, and "live" without one, for all else.
 */
static void add_exports(struct strings *argv)
{
	strings_append(
		argv, "-virtfs",
		"local,path=/,mount_tag=system,security_model=none,multidevs=remap,readonly=on",
		"-virtfs", "local,path=/,mount_tag=live,security_model=none,multidevs=remap");
}

/* tools/lab/plugin.c corrects QEMU's emulation of SVM. */
static void add_plugin(struct strings *argv)
{
	char *plugin = path_of_part("pvflush-lab-plugin.so");

	qemu_add_option(argv, "-plugin", "file=", plugin);
	free(plugin);
}

static int lab_command(const struct machine *lab, const struct boot *boot, struct strings *argv,
		       struct error *error)
{
	const struct lab_options *options = lab->host.context;
	bool is_parallel = options->threads > 1;
	struct strings qemu = { 0 };

	/* With several threads, QEMU 7.2 crashes a kernel that patches its own text. */
	if (is_parallel && emulator_add_command("qemu", &qemu, error))
		return -1;
	qemu_add_emulator(lab, boot, is_parallel ? &qemu : NULL, argv);
	add_exports(argv);
	add_plugin(argv);
	strings_free(&qemu);
	return 0;
}

static const struct launcher launcher_amd_lab = {
	.name = "emulator",
	.offers_gdb = true,
	.virtio_transport = "virtio_pci",
	.virtio_channel = "/dev/vport0p1",
	.kernel_options = EMULATOR_KERNEL_OPTIONS,
	.command = lab_command,
};

static bool is_available(void)
{
	return process_is_installed(QEMU_PROGRAM);
}

/* A share of "/" needs no slot, because the lab's 9p exports serve it. */
static int check_share_count(const struct vm_config *vm, bool writable_only, struct error *error)
{
	unsigned int count = 0;

	for (size_t i = 0; i < vm->share_count; i++)
		count += !(writable_only && vm->shares[i].read_only) &&
			 !file_is_same(vm->shares[i].path, "/");
	if (count <= MOST_SHARES)
		return 0;
	return error_usage(error, "--share: the lab has PCI slots for at most %u %s, not %u",
			   MOST_SHARES, writable_only ? "writable shares" : "shares", count);
}

static int check_guest(const struct lab_options *options, const struct machine *guest,
		       struct error *error)
{
	(void)options;
	/* pass_files() makes each writable share of the guest a share of the lab too. */
	return guest->launcher->needs_kvm ? check_share_count(&guest->vm, true, error) : 0;
}

/*
 * The lab sees all files through 9p, but 9p cannot make sockets, and loses a file that is unlinked
 * while it is open. So the guest's writable shares reach the lab through virtiofsd. Where a
 * container denies virtiofsd its namespaces, 9p has to serve them after all.
 */
static uint64_t pass_files(const struct machine *guest, const struct boot *boot,
			   struct strings *argv)
{
	const struct path_option *shares = guest->vm.shares;

	(void)boot;
	for (size_t i = 0; i < guest->vm.share_count; i++)
		if (!shares[i].read_only &&
		    (file_is_same(shares[i].path, "/") || virtiofsd_works(shares[i].path)))
			path_option_format(&shares[i], "--share", argv);
	return 0;
}

static int fetch_emulator(const struct lab_options *options, struct error *error)
{
	return options->threads > 1 ? emulator_fetch("qemu", error) : 0;
}

/*
 * Adds the path of each share to the arguments of tools/lab/enter. A share of "/" is then dropped
 * from @vm, because the script serves that one through 9p.
 */
static int list_shares(struct vm_config *vm, struct strings *argv, struct error *error)
{
	unsigned int kept = 0;

	for (size_t i = 0; i < vm->share_count; i++) {
		char *path = realpath(vm->shares[i].path, NULL);

		if (!path)
			return error_errno(error, "share %s", vm->shares[i].path);
		strings_add(argv, path);
		free(path);
		if (!file_is_same(vm->shares[i].path, "/"))
			vm->shares[kept++] = vm->shares[i];
		else if (vm->shares[i].read_only)
			return error_usage(error, "the lab cannot make all of / read-only");
	}
	vm->share_count = kept;
	strings_add(argv, "--");
	return 0;
}

/*
 * Adds the mount points of each file system that is mounted more than once, and then "--". Through
 * 9p, a directory and its bind mount have one device and inode number, though different things may
 * be mounted below them. virtiofsd in the lab tells them apart only if the lab has a mount there too.
 */
static void list_bind_mounts(struct strings *argv)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	struct strings sources = { 0 };
	const struct mntent *entry;

	while (table && (entry = getmntent(table))) {
		if (strings_contain(&sources, entry->mnt_fsname) &&
		    !text_matches(entry->mnt_dir, "/?(@(dev|proc|sys)?(/*))"))
			strings_add(argv, entry->mnt_dir);
		strings_add_once(&sources, entry->mnt_fsname);
	}
	if (table)
		endmntent(table);
	strings_free(&sources);
	strings_add(argv, "--");
}

static int prepare(const struct lab_options *options, struct machine *lab, struct job *job,
		   const char *program, struct error *error)
{
	char *directory = getcwd(NULL, 0);

	(void)program;
	lab->launcher = &launcher_amd_lab;
	lab->host.context = options; /* for lab_command() */
	/* The command runs among this machine's files, so no file has to be brought in or out. */
	strings_free(&lab->copies);
	strings_free(&lab->outputs);
	/*
	 * KVM keeps the TSC rate that it finds when it loads, and the lab's kernel may correct its own
	 * rate afterwards, by up to 1%. If the two differ by more than KVM's tolerance, KVM treats its
	 * old rate as one that it cannot provide, and the guests' timers fire later and later.
	 */
	strings_add(&lab->modules, "kvm tsc_tolerance_ppm=20000");
	strings_addf(&lab->modules, "kvm_amd npt=%d", options->npt == LAB_NPT_ON);
	strings_append(&lab->modules, "9pnet_virtio", "9p", "tun");
	strings_add_part(&job->files, "pvflush-lab-enter");
	strings_add(&job->command, GUEST_BUSYBOX);
	strings_append(&job->command, "sh", job->files.items[0], directory ?: "/");
	free(directory);
	list_bind_mounts(&job->command);
	return check_share_count(&lab->vm, false, error) ?:
		       list_shares(&lab->vm, &job->command, error);
}

const struct lab_model amd_lab = {
	.emulator = &launcher_emulator,
	.is_available = is_available,
	.check_guest = check_guest,
	.pass_files = pass_files,
	.fetch_emulator = fetch_emulator,
	.prepare = prepare,
};

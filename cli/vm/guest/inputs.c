// SPDX-License-Identifier: GPL-2.0-only
#include "cli/vm/guest/inputs.h"

#include <fts.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/vm/guest/copy.h"
#include "cli/vm/guest/kernel.h"
#include "cli/vm/guest/plan.h"
#include "cli/vm/launch/builtin.h"
#include "shared/lib/file.h"
#include "shared/lib/input.h"
#include "shared/lib/output.h"
#include "shared/lib/path.h"
#include "shared/lib/signals.h"

/* An initramfs must fit into the RAM below 4 GiB, of which each VMM has at most this much. */
#define OUR_LOW_MEMORY	(3 * GIB)
#define QEMU_LOW_MEMORY (2 * GIB)

static int check_file(const char *role, const char *path, struct error *error)
{
	return path && input_file_check(path, error) ? error_prefix(error, "%s %s", role, path) : 0;
}

static int check_directory(const char *role, const char *path, struct error *error)
{
	struct stat file;

	if (!path)
		return 0;
	if (stat(path, &file))
		return error_errno(error, "%s %s", role, path);
	return S_ISDIR(file.st_mode) ? 0 : error_set(error, "%s %s: Not a directory", role, path);
}

static int check_disk(const char *path, struct error *error)
{
	struct stat file;

	if (stat(path, &file))
		return error_errno(error, "disk %s", path);
	if (!S_ISREG(file.st_mode) && !S_ISBLK(file.st_mode))
		return error_set(error, "disk %s: it is neither a file nor a block device", path);
	return 0;
}

/* Linux stops unpacking at an archive of unknown format, and so would never reach ours after it. */
static int check_initrd_format(const char *path, struct error *error)
{
	/* The first two bytes of: padding, cpio, gzip, bzip2, lzma, xz, lzo, lz4 and zstd. */
	static const char starts[][2] = { "\0\0",     "07",    "\x1f\x8b", "BZ",      "\x5d\0",
					  "\xfd\x37", "\x89L", "\x02\x21", "\x28\xb5" };
	char start[2] = "??";

	file_read_start(path, start, sizeof(start));
	for (size_t i = 0; i < ARRAY_SIZE(starts); i++)
		if (!memcmp(start, starts[i], sizeof(start)))
			return 0;
	return error_set(
		error, "initrd %s: it is no cpio archive, plain or compressed as Linux reads them",
		path);
}

/* The walk stops as soon as a limit is passed, so even a huge tree is refused at once. */
static int check_size(const struct machine *machine, const char *option, const char *path,
		      struct error *error)
{
	uint64_t limit = machine->launcher == &launcher_builtin ? OUR_LOW_MEMORY : QEMU_LOW_MEMORY;
	uint64_t memory = machine->vm.memory.size, size = 0, cost = 0;
	FTS *tree = fts_open((char *[]){ (char *)path, NULL },
			     FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, NULL);
	const FTSENT *entry;

	while (tree && size < limit && cost <= memory && !signals_stop_request() &&
	       (entry = fts_read(tree))) {
		if (entry->fts_info == FTS_F) {
			size += (uint64_t)entry->fts_statp->st_size;
			cost += cpio_cost((uint64_t)entry->fts_statp->st_size);
		}
	}
	if (tree)
		fts_close(tree);

	if (size >= limit)
		return error_set(
			error,
			"%s %s is too large: an initramfs must be under %s; use --share or --disk",
			option, path, size_format(limit).text);
	if (cost > memory)
		return error_set(
			error,
			"%s %s is too large for %s of memory, since unpacking takes three times its size; raise --memory, or use --share or --disk",
			option, path, size_format(memory).text);
	return 0;
}

static int check_output(const struct machine *machine, const char *option, const char *path,
			struct error *error)
{
	bool is_input = file_is_same(path, machine->initrd) ||
			file_is_same(path, machine->driver) ||
			(!kernel_is_name(machine->kernel) && file_is_same(path, machine->kernel));

	for (size_t i = 0; i < machine->vm.disk_count; i++)
		is_input |= file_is_same(path, machine->vm.disks[i].path);
	for (size_t i = 0; i < machine->copies.count; i++)
		is_input |= file_is_same(path, machine->copies.items[i]);
	return is_input ? error_set(error, "%s %s would overwrite an input", option, path) : 0;
}

/*
 * bench boots several guests, and an earlier one may have replaced an input with a link, through a
 * writable share. Such a link could lead a later guest to any of the user's files.
 */
static int check_unchanged(const struct machine *machine, struct error *error)
{
	const char *kernel = kernel_is_name(machine->kernel) ? NULL : machine->kernel;
	const char *paths[] = { kernel, machine->initrd, machine->driver,
				machine->module_directory };
	int failed = 0;

	for (size_t i = 0; !failed && i < ARRAY_SIZE(paths); i++)
		failed = path_check_unchanged(paths[i], error);
	for (size_t i = 0; !failed && i < machine->vm.disk_count; i++)
		failed = path_check_unchanged(machine->vm.disks[i].path, error);
	for (size_t i = 0; !failed && i < machine->vm.share_count; i++)
		failed = path_check_unchanged(machine->vm.shares[i].path, error);
	for (size_t i = 0; !failed && i < machine->copies.count; i++)
		failed = path_check_unchanged(machine->copies.items[i], error);
	return failed;
}

/*
 * With --root, init mounts empty file systems on /run and /dev/shm. A command whose files lie there
 * would find none, and might succeed without doing its work.
 */
static int check_not_covered(const struct machine *machine, const char *path, const char *advice,
			     struct error *error)
{
	char resolved[PATH_MAX];

	if (!realpath(path, resolved) || plan_shares_path(&machine->vm, resolved) ||
	    !(path_is_under(resolved, "/run") || path_is_under(resolved, "/dev/shm")))
		return 0;
	return error_usage(error, "the guest's own /run and /dev/shm would hide %s; %s", resolved,
			   advice);
}

static int check_root(const struct machine *machine, struct error *error)
{
	int failed = 0;

	if (file_is_same(machine->root, "/") && !(machine->workdir && *machine->workdir == '/'))
		failed = check_not_covered(machine, ".", "add --share .,ro or --workdir /", error);
	for (size_t i = 0; !failed && i < machine->copies.count; i++)
		failed = check_not_covered(machine, machine->copies.items[i],
					   "use --share in place of --copy", error);
	return failed;
}

static int check_outputs(const struct machine *machine, struct error *error)
{
	bool failed = check_output(machine, "--console", machine->vm.console, error) ||
		      check_output(machine, "--stats", machine->vm.stats, error);

	for (size_t i = 0; !failed && i < machine->outputs.count; i++)
		failed = check_output(machine, "--output", machine->outputs.items[i], error);
	return failed ? -1 : 0;
}

static int check_devices(const struct machine *machine, struct error *error)
{
	const struct vm_config *vm = &machine->vm;
	int failed = 0;

	if (machine->gdb && socket_path_check(machine->gdb, error))
		return error_prefix(error, "--gdb");
	for (size_t i = 0; !failed && i < vm->disk_count; i++)
		failed = check_disk(vm->disks[i].path, error);
	for (size_t i = 0; !failed && i < vm->share_count; i++)
		failed = check_directory("share", vm->shares[i].path, error);
	return failed;
}

static int check_initramfs_contents(const struct machine *machine, struct error *error)
{
	bool failed =
		(machine->initrd && (check_size(machine, "--initrd", machine->initrd, error) ||
				     check_initrd_format(machine->initrd, error))) ||
		(machine->driver && check_size(machine, "--driver", machine->driver, error));

	for (size_t i = 0; !failed && i < machine->copies.count; i++)
		failed = copy_check(machine->copies.items[i], error) ||
			 check_size(machine, "--copy", machine->copies.items[i], error);
	return failed ? -1 : 0;
}

int inputs_check(const struct machine *machine, const struct job *job, struct error *error)
{
	if (check_unchanged(machine, error) || (machine->root && check_root(machine, error)) ||
	    check_file("initrd", machine->initrd, error) ||
	    check_file("driver", machine->driver, error) ||
	    check_directory("module directory", machine->module_directory, error) ||
	    check_outputs(machine, error) || check_devices(machine, error))
		return -1;
	/* Without a command we pack no initramfs, and the kernel need not even be Linux. */
	return job->command.count ? check_initramfs_contents(machine, error) : 0;
}

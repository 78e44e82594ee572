// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/disks.h"

#include <mntent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/wait.h>
#include <unistd.h>

#include "shared/lib/strings.h"

#define EXIT_POLL_US 10000
#define EXIT_POLLS   3000

/* A killed process holds its files until it has exited. The wait is bounded, as one may be stuck. */
static void wait_for_processes(void)
{
	pid_t pid;

	for (int polls = 0; polls < EXIT_POLLS && (pid = waitpid(-1, NULL, WNOHANG)) >= 0;)
		if (!pid) {
			usleep(EXIT_POLL_US);
			polls++;
		}
}

/* Lists the mounts of disks, and overlays too, which keep the disk of their upper layer writable. */
static void list_mounts(struct strings *targets)
{
	FILE *table = setmntent("/proc/self/mounts", "re");
	const struct mntent *entry;

	if (!table)
		return;
	while ((entry = getmntent(table)))
		if (!strncmp(entry->mnt_fsname, "/dev/", strlen("/dev/")) ||
		    (!strcmp(entry->mnt_type, "overlay") && strcmp(entry->mnt_dir, "/") != 0))
			strings_add(targets, entry->mnt_dir);
	endmntent(table);
}

void disks_finish(void)
{
	struct strings targets = { 0 };

	/* Until it has exited, a process can still mount a disk, or write to one in its own namespace. */
	if (!access("/dev/vda", F_OK))
		wait_for_processes();
	list_mounts(&targets);

	/* The latest mount goes first, because it may lie within an earlier one, or in a file there. */
	for (size_t i = targets.count; i--;)
		if (umount(targets.items[i]))
			mount(NULL, targets.items[i], NULL, MS_REMOUNT | MS_RDONLY, NULL);
	strings_free(&targets);
	sync();
}

// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/shares.h"

#include <dirent.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "guest/init/files.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"
#include "shared/protocol/plan.h"

#define WHOLE_HOST GUEST_HOME "/host"

/* An upper bound on the files that a server can look up in a millisecond. */
#define LOOKUPS_PER_MS 100
/* The Rust server keeps about 610 descriptors for its own use. */
#define SERVER_RESERVE 640L

static bool is_guests_own(const char *name)
{
	static const char *const names[] = { "/.",   "/..",  "/dev",	 "/proc",
					     "/run", "/sys", GUEST_HOME, GUEST_DRIVER };

	for (size_t i = 0; i < ARRAY_SIZE(names); i++)
		if (!strcmp(name, names[i]))
			return true;
	return false;
}

/*
 * For --share /. A mount on "/" would cover the guest's own /dev, /proc and so on, so each other
 * entry of "/" gets a bind mount. The mount points and links exist, since this implies --root /.
 */
static int mount_whole_host(const char *tag, unsigned long flags, struct error *error)
{
	int failed = mount_at(tag, WHOLE_HOST, "virtiofs", flags, NULL, error);
	DIR *host = opendir(WHOLE_HOST);
	const struct dirent *entry;
	struct stat top;

	/* As in root.c: served by an ordinary user, set-user-id programs would run as nobody. */
	if (!failed && !stat(WHOLE_HOST, &top) && top.st_uid &&
	    mount(NULL, WHOLE_HOST, NULL, MS_REMOUNT | MS_BIND | MS_NOSUID | flags, NULL))
		failed = error_errno(error, "cannot mount the share / without set-user-id");

	while (!failed && host && (entry = readdir(host))) {
		char *source = format_text(WHOLE_HOST "/%s", entry->d_name);
		const char *target = source + strlen(WHOLE_HOST);
		struct stat file;

		if (!is_guests_own(target) && !lstat(source, &file) && !S_ISLNK(file.st_mode))
			failed = mount_at(source, target, NULL, MS_BIND, NULL, error);
		free(source);
	}
	if (host)
		closedir(host);
	return failed;
}

static int mount_share(const char *tag, const char *path, unsigned long flags, struct error *error)
{
	if (!strcmp(path, "/"))
		return mount_whole_host(tag, flags, error);
	return mount_at(tag, path, "virtiofs", flags, NULL, error);
}

int shares_mount(const struct plan *plan, struct error *error)
{
	for (char *const *share = plan->shares; share[0]; share += 3) {
		if (mount_share(share[0], share[1], *share[2] ? MS_RDONLY : 0, error))
			return -1;
	}

	/* An alias needs no mount if the guest has the host's link, even one that dangles here. */
	for (char *const *alias = plan->aliases; alias[0]; alias += 2) {
		make_directories(AT_FDCWD, alias[1]);
		if (!access(alias[1], F_OK) && !file_is_same(alias[0], alias[1]) &&
		    mount_at(alias[0], alias[1], NULL, MS_BIND | MS_REC, NULL, error))
			return -1;
	}
	return 0;
}

/* How many files of all shares the kernel has in its cache, or -1. */
static long count_cached_files(void)
{
	static const char label[] = "\nfuse_inode ";
	char *slabs = read_file("/proc/slabinfo", NULL);
	const char *line = slabs ? strstr(slabs, label) : NULL;
	long count = line ? strtol(line + strlen(label), NULL, 10) : -1;

	free(slabs);
	return count;
}

/*
 * A server holds open each file that the guest has looked up, until the guest forgets it, and
 * Linux forgets only when it is short of memory. This loop drops the guest's unused names once
 * half of @limit is reached. It polls as seldom as is safe: at the usual limit, every five seconds.
 */
static _Noreturn void trim(long limit)
{
	static const char drop_caches[] = "/proc/sys/vm/drop_caches";
	long count;

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	while ((count = count_cached_files()) >= 0) {
		/* Writing 4 silences the kernel's log message, and writing 2 drops the unused names. */
		if (count > limit / 2 && !write_text(drop_caches, "4"))
			write_text(drop_caches, "2");
		poll(NULL, 0, (int)((limit - MIN(count, limit / 2)) / LOOKUPS_PER_MS) + 1);
	}
	_exit(EXIT_SUCCESS);
}

int shares_start_trimming(const struct plan *plan, struct error *error)
{
	long limit = strtol(plan->file_limit[0], NULL, 10);
	pid_t pid;

	if (!plan->shares[0] && !plan->root[0])
		return 0;
	pid = fork();
	if (!pid)
		trim(MAX(limit - SERVER_RESERVE, limit / 4));
	return pid < 0 ? error_errno(error, "cannot start a process") : 0;
}

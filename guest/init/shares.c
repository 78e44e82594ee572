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

/* More files than a server can look up in a millisecond. */
#define LOOKUPS_PER_MS 100
/* The Rust server keeps some 610 of its limit back, for its own use. */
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
 * One mount on "/" would cover what is the guest's own, so each entry gets a mount. The root is the
 * host's too, and has the mount points and the links.
 */
static int mount_whole_host(const char *tag, unsigned long flags, struct error *error)
{
	int failed = mount_at(tag, WHOLE_HOST, "virtiofs", flags, NULL, error);
	DIR *host = opendir(WHOLE_HOST);
	const struct dirent *entry;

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

int shares_mount(const struct plan *plan, struct error *error)
{
	for (char *const *share = plan->shares; share[0]; share += 3) {
		unsigned long flags = *share[2] ? MS_RDONLY : 0;

		if (!strcmp(share[1], "/") ?
			    mount_whole_host(share[0], flags, error) :
			    mount_at(share[0], share[1], "virtiofs", flags, NULL, error))
			return -1;
	}

	/* Where the guest has the host's links, the name leads there already, or nowhere. */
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
 * Linux forgets only when it is short of memory. Nothing tells of the count, so we look, as seldom
 * as is safe: with the usual limit of half a million, once in five seconds.
 */
static _Noreturn void trim(long limit)
{
	static const char drop_caches[] = "/proc/sys/vm/drop_caches";
	long count;

	sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 1 });
	while ((count = count_cached_files()) >= 0) {
		/* 4 keeps this out of the kernel's log, and 2 drops the unused names. */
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

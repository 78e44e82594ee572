// SPDX-License-Identifier: GPL-2.0-only
/*
 * All of a kernel's modules would fill a small guest, and a share or a disk for them would change
 * the machine that is being measured. So each file starts out empty, and init holds a lease on it.
 * The kernel makes a program that opens such a file wait, and signals init, which fetches the
 * contents from the host and gives up the lease.
 */
#include "guest/init/modules.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "guest/init/files.h"
#include "shared/protocol/plan.h"
#include "shared/lib/error.h"

/* Debian's generic kernel has some 4,000 modules. */
#define MAX_FILES 16384

static char *names[MAX_FILES]; /* of the files that are still empty, by descriptor */
static int directory = -1;
static int signals = -1;
static int arriving = -1; /* the file that the host is sending */

static void offer(const char *path)
{
	int fd = openat(directory, path, O_RDWR | O_CREAT | O_EXCL | O_CLOEXEC, 0644);

	if (fd >= 0 && fd < MAX_FILES && !fcntl(fd, F_SETSIG, SIGRTMIN) &&
	    !fcntl(fd, F_SETLEASE, F_WRLCK))
		names[fd] = strdup(basename(path));
	else if (fd >= 0 && !close(fd))
		unlinkat(directory, path, 0);
}

void modules_offer(bool replace)
{
	struct utsname system;
	char path[sizeof(system.release) + 32];
	sigset_t leases;

	uname(&system);
	snprintf(path, sizeof(path), "/lib/modules/%s", system.release);
	if (!replace && !access(path, F_OK))
		return;
	make_directories(AT_FDCWD, path);
	if (replace) {
		mount("modules", path, "tmpfs", 0, "mode=755");
		/* The tree's modprobe is kmod's, which reads binary indices that init does not offer. */
		unlink("/sbin/modprobe");
	}
	directory = open(path, O_PATH | O_CLOEXEC);

	sigemptyset(&leases);
	sigaddset(&leases, SIGRTMIN);
	sigprocmask(SIG_BLOCK, &leases, NULL);
	signals = signalfd(-1, &leases, SFD_CLOEXEC | SFD_NONBLOCK);
	offer("modules.alias");
	offer("modules.builtin");
	offer("modules.dep");

	/* The kernel runs /sbin/modprobe when it lacks a file system, a cipher or the like. */
	make_directories(AT_FDCWD, "/sbin");
	if (symlink(GUEST_BUSYBOX, "/sbin/modprobe") && errno != EEXIST)
		notice("cannot link /sbin/modprobe: %m");
}

/*
 * Offers each module that modules.dep lists. modprobe reads that index first, so a guest that never
 * runs modprobe is spared the thousands of files.
 */
static void offer_listed(FILE *index)
{
	char *line = NULL;
	size_t size = 0;

	/* The command has started by now, so it does not inherit this higher limit. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ MAX_FILES, GUEST_FILE_LIMIT });
	rewind(index);
	while (getline(&line, &size, index) > 0) {
		char *slash;

		line[strcspn(line, ":")] = '\0';
		slash = strrchr(line, '/');
		if (slash) {
			*slash = '\0';
			make_directories(directory, line);
			*slash = '/';
		}
		offer(line);
	}
	free(line);
	if (!symlinkat(GUEST_DRIVER, directory, "pvflush.ko"))
		fputs("pvflush.ko:\n", index);
}

int modules_poll_fd(void)
{
	return arriving < 0 ? signals : -1;
}

void modules_ask(struct channel *channel)
{
	struct signalfd_siginfo info;

	if (read(signals, &info, sizeof(info)) != sizeof(info) || info.ssi_fd < 0 ||
	    info.ssi_fd >= MAX_FILES || !names[info.ssi_fd])
		return;
	arriving = info.ssi_fd;
	channel_queue(channel, FRAME_WANT_FILE, names[arriving], strlen(names[arriving]));
}

void modules_receive(const struct frame *frame)
{
	FILE *file;

	if (arriving < 0)
		return;
	if (frame->length) {
		if (write(arriving, frame->payload, frame->length) != (ssize_t)frame->length)
			notice("the guest has no room for %s", names[arriving]);
		return;
	}

	file = fdopen(arriving, "r+");
	if (file && !strcmp(names[arriving], "modules.dep"))
		offer_listed(file);
	free(names[arriving]);
	names[arriving] = NULL;
	/* Closing the file ends the lease. */
	if (file)
		fclose(file);
	arriving = -1;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/populate.h"

#include <errno.h>
#include <net/if.h>
#include <pwd.h>
#include <spawn.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "guest/init/files.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"
#include "shared/protocol/plan.h"

/* No other name resolves with every /etc/hosts, which in the lab is the host's. */
#define HOSTNAME "localhost"

static int mount_devices(struct error *error)
{
	/* Group 5 is tty. */
	if (mount_at("pts", "/dev/pts", "devpts", 0, "gid=5,mode=620", error) ||
	    mount_at("shm", "/dev/shm", "tmpfs", 0, NULL, error))
		return -1;

	/* A kernel may be built without these. */
	mount_at("hugetlbfs", "/dev/hugepages", "hugetlbfs", 0, "mode=1777", error);
	mount_at("mqueue", "/dev/mqueue", "mqueue", 0, NULL, error);
	return 0;
}

/* These are plain directories, because a mount would hide the files that --copy has put there. */
static int make_public_directories(struct error *error)
{
	static const char *const paths[] = { "/tmp", "/var/tmp", "/run/lock" };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		make_directories(AT_FDCWD, paths[i]);
		/* A tree may have a link here that leads nowhere. */
		if (chmod(paths[i], 01777) && errno != ENOENT)
			return error_errno(error, "cannot make %s", paths[i]);
	}
	return 0;
}

/* Links BusyBox's commands into @directory. A program that is there already is not replaced. */
static int install_busybox(char *directory, struct error *error)
{
	char program[] = GUEST_BUSYBOX;
	char *arguments[] = { program, "--install", "-s", directory, NULL };
	pid_t pid;

	make_directories(AT_FDCWD, directory);
	errno = posix_spawn(&pid, arguments[0], NULL, NULL, arguments, environ);
	if (errno || waitpid(pid, NULL, 0) < 0)
		return error_errno(error, "cannot run BusyBox");
	return 0;
}

static int make_links(struct error *error)
{
	static const char *const links[][2] = {
		{ "/proc/self/fd", "/dev/fd" },
		{ "fd/0", "/dev/stdin" },
		{ "fd/1", "/dev/stdout" },
		{ "fd/2", "/dev/stderr" },
		{ "/proc/self/mounts", "/etc/mtab" },
		{ "/run", "/var/run" },
		{ GUEST_BUSYBOX, "/bin/sh" },
		{ GUEST_BUSYBOX, "/usr/bin/env" },
	};

	make_directories(AT_FDCWD, "/etc");
	make_directories(AT_FDCWD, "/usr/bin");
	make_directories(AT_FDCWD, "/bin");
	for (size_t i = 0; i < ARRAY_SIZE(links); i++)
		if (symlink(links[i][0], links[i][1]) && errno != EEXIST)
			return error_errno(error, "cannot link %s", links[i][1]);
	return 0;
}

/* Appends @line to a file such as /etc/passwd, unless some line there begins with the same field. */
static void add_entry(const char *path, const char *line)
{
	size_t key = strcspn(line, ":\t");
	char *table = read_file(path, NULL) ?: checked(strdup(""));
	bool whole_lines = true, found = false;
	FILE *file;

	for (const char *at = table; *at && !found; at += whole_lines) {
		found = !strncmp(at, line, key) && strchr(": \t", at[key]);
		at = strchrnul(at, '\n');
		whole_lines = *at;
	}
	free(table);
	if (!found && (file = fopen(path, "ae"))) {
		fprintf(file, "%s%s\n", whole_lines ? "" : "\n", line);
		fclose(file);
	}
}

/* Makes the home of the account in the passwd @line, unless that is Debian's /nonexistent. */
static void make_home(char *line)
{
	FILE *stream = checked(fmemopen(line, strlen(line), "r"));
	const struct passwd *account = fgetpwent(stream);

	if (account && strcmp(account->pw_dir, "/nonexistent") != 0 &&
	    access(account->pw_dir, F_OK)) {
		make_directories(AT_FDCWD, account->pw_dir);
		if (chown(account->pw_dir, account->pw_uid, account->pw_gid))
			notice("cannot make the home %s: %m", account->pw_dir);
	}
	fclose(stream);
}

static void add_names(const struct plan *plan)
{
	add_entry("/etc/passwd",
		  plan->root[0] ? "root:x:0:0::/root:/bin/sh" : "root:x:0:0::/:/bin/sh");
	add_entry("/etc/group", "root:x:0:");
	for (char *const *account = plan->accounts; account[0]; account += 2) {
		add_entry(account[0], account[1]);
		if (!strcmp(account[0], "/etc/passwd"))
			make_home(account[1]);
	}
	add_entry("/etc/passwd", "nobody:x:65534:65534::/nonexistent:/bin/sh");
	add_entry("/etc/group", "nogroup:x:65534:");
	add_entry("/etc/hosts", "127.0.0.1\t" HOSTNAME);
}

/* A kernel without networking has no loopback to raise, which is no error. */
static void raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	ioctl(fd, SIOCSIFFLAGS, &request);
	close(fd);
}

int populate_root(const struct plan *plan, struct error *error)
{
	struct utsname system;

	if (mount_devices(error) || make_public_directories(error) ||
	    install_busybox(plan->root[0] ? GUEST_APPLETS : "/bin", error) || make_links(error))
		return -1;
	add_names(plan);
	raise_loopback();

	/* The soft limit stays at what select() can take. */
	setrlimit(RLIMIT_NOFILE, &(struct rlimit){ FD_SETSIZE, GUEST_FILE_LIMIT });

	/* The kernel's command line may have named the machine. */
	if (!uname(&system) && !strcmp(system.nodename, "(none)") &&
	    sethostname(HOSTNAME, strlen(HOSTNAME)))
		return error_errno(error, "cannot set the host name");
	return 0;
}

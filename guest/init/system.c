// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/system.h"

#include <errno.h>
#include <fcntl.h>
#include <net/if.h>
#include <spawn.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <termios.h>
#include <unistd.h>

#include "guest/init/directories.h"
#include "guest/init/modules.h"
#include "shared/abi/plan.h"
#include "shared/abi/ports.h"

#define DEVICE_POLL_US 10000
#define DEVICE_POLLS   3000

/* Adds the kernel's messages since @log was opened: errno alone says little about a module. */
static void append_kernel_messages(int log, struct error *error)
{
	size_t start = strlen(error->message);
	char record[8192];
	ssize_t length;

	while ((length = read(log, record, sizeof(record) - 1)) > 0) {
		size_t used = strlen(error->message);
		const char *text;

		record[length] = '\0';
		text = record + strcspn(record, ";") + 1;
		/* The last ones name the cause. */
		if (used + strlen(text) >= sizeof(error->message))
			used = start;
		snprintf(error->message + used, sizeof(error->message) - used, "\n  %.*s",
			 (int)strcspn(text, "\n"), text);
	}
}

/*
 * A module that was only brought along may fail, as a cipher for another kind of CPU does. If it
 * was needed, the one that was asked for fails next, and the log tells of both.
 */
static int load_modules(char *const *list, struct error *error)
{
	int log = open("/dev/kmsg", O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	int result = 0;

	lseek(log, 0, SEEK_END);
	for (; list[0] && !result; list += 3) {
		int module = open(list[0], O_RDONLY | O_CLOEXEC);

		if (syscall(SYS_finit_module, module, list[1], 0) && errno != EEXIST && *list[2]) {
			result = error_errno(error, "%s did not load", strrchr(list[0], '/') + 1);
			append_kernel_messages(log, error);
		}
		close(module);
	}
	close(log);
	return result;
}

static int mount_at(const char *source, const char *target, const char *type, struct error *error)
{
	make_directories(AT_FDCWD, target);
	if (mount(source, target, type, 0, NULL))
		return error_errno(error, "cannot mount %s on %s", type, target);
	return 0;
}

int system_open_channel(const struct plan *plan, struct error *error)
{
	const char *device = plan->channel[0];
	struct termios mode;
	int fd = -1;

	if (mount_at("dev", "/dev", "devtmpfs", error) ||
	    load_modules(plan->channel_modules, error))
		return -1;

	/* A virtio port appears some time after its driver has loaded. */
	for (int polls = 0; polls < DEVICE_POLLS; polls++) {
		fd = open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0)
			break;
		usleep(DEVICE_POLL_US);
	}
	if (fd < 0)
		return error_errno(error, "cannot open %s", device);

	if (!tcgetattr(fd, &mode)) {
		cfmakeraw(&mode);
		cfsetspeed(&mode, B115200);
		mode.c_cflag |= CLOCAL | CRTSCTS;
		if (tcsetattr(fd, TCSANOW, &mode))
			return error_errno(error, "cannot set up %s", device);
	}
	return fd;
}

static int mount_system(struct error *error)
{
	static const char *const links[][2] = {
		{ "/proc/self/fd", "/dev/fd" },
		{ "fd/0", "/dev/stdin" },
		{ "fd/1", "/dev/stdout" },
		{ "fd/2", "/dev/stderr" },
	};

	if (mount_at("proc", "/proc", "proc", error) || mount_at("sys", "/sys", "sysfs", error) ||
	    mount_at("pts", "/dev/pts", "devpts", error) ||
	    mount_at("shm", "/dev/shm", "tmpfs", error))
		return -1;

	for (size_t i = 0; i < sizeof(links) / sizeof(links[0]); i++)
		if (symlink(links[i][0], links[i][1]))
			return error_errno(error, "cannot link %s", links[i][1]);

	/* Not a mount of its own, which would hide the files that were copied there. */
	make_directories(AT_FDCWD, "/tmp");
	return chmod("/tmp", 01777) ? error_errno(error, "cannot make /tmp") : 0;
}

/* CPU 0 has no such file, and neither has the one after the last. */
static int start_cpus(struct error *error)
{
	for (unsigned int cpu = 1;; cpu++) {
		char path[64];
		int result;
		int fd;

		snprintf(path, sizeof(path), "/sys/devices/system/cpu/cpu%u/online", cpu);
		fd = open(path, O_WRONLY | O_CLOEXEC);
		if (fd < 0 && errno == ENOENT)
			return 0;
		result = fd >= 0 && write(fd, "1", 1) == 1 ?
				 0 :
				 error_errno(error, "cannot start CPU %u", cpu);
		close(fd);
		if (result)
			return result;
	}
}

/* A program that was copied into /bin keeps its place. */
static int install_busybox(struct error *error)
{
	char program[] = GUEST_BUSYBOX;
	char *arguments[] = { program, "--install", "-s", "/bin", NULL };
	pid_t pid;

	make_directories(AT_FDCWD, "/bin");
	errno = posix_spawn(&pid, arguments[0], NULL, NULL, arguments, environ);
	if (errno || waitpid(pid, NULL, 0) < 0)
		return error_errno(error, "cannot run BusyBox");

	/* For "#!/usr/bin/env"; it exists already where /bin leads to /usr/bin. */
	make_directories(AT_FDCWD, "/usr/bin");
	if (symlink(GUEST_BUSYBOX, "/usr/bin/env") && errno != EEXIST)
		return error_errno(error, "cannot link /usr/bin/env");
	return 0;
}

/* A kernel without networking has no loopback to raise, which is no error. */
static void raise_loopback(void)
{
	struct ifreq request = { .ifr_name = "lo", .ifr_flags = IFF_UP };
	int fd = socket(AF_INET, SOCK_DGRAM | SOCK_CLOEXEC, 0);

	ioctl(fd, SIOCSIFFLAGS, &request);
	close(fd);
}

static int mount_shares(char *const *targets, struct error *error)
{
	char tag[32];

	for (unsigned int i = 0; targets[i]; i++) {
		snprintf(tag, sizeof(tag), SHARE_TAG, i);
		if (mount_at(tag, targets[i], "virtiofs", error))
			return -1;
	}
	return 0;
}

int system_prepare(const struct plan *plan, struct error *error)
{
	if (mount_system(error) || install_busybox(error))
		return -1;
	if ((plan->start_cpus[0] && start_cpus(error)) || load_modules(plan->modules, error))
		return -1;
	raise_loopback();

	/* Before the shares cover anything, so that no directory is made on the host. */
	make_directories(AT_FDCWD, plan->directory[0]);
	if (plan->modprobe[0])
		modules_offer();
	if (mount_shares(plan->shares, error))
		return -1;
	return chdir(plan->directory[0]) ?
		       error_errno(error, "cannot enter %s", plan->directory[0]) :
		       0;
}

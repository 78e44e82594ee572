// SPDX-License-Identifier: GPL-2.0-only
#include "guest/init/system.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/serial.h>
#include <linux/serial_reg.h>
#include <stdio.h>
#include <string.h>
#include <sys/io.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <termios.h>
#include <unistd.h>

#include "guest/init/cpus.h"
#include "guest/init/files.h"
#include "guest/init/modules.h"
#include "guest/init/populate.h"
#include "guest/init/root.h"
#include "guest/init/shares.h"
#include "shared/protocol/plan.h"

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
		/* If the messages do not all fit, the last ones are kept, since they name the cause. */
		if (used + strlen(text) >= sizeof(error->message))
			used = start;
		snprintf(error->message + used, sizeof(error->message) - used, "\n  %.*s",
			 (int)strcspn(text, "\n"), text);
	}
}

/*
 * A mere dependency may fail to load, as a cipher for another kind of CPU does. If it was really
 * needed, the module that was asked for fails next, and the kernel's log tells of both.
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

static int open_device(const char *device, struct error *error)
{
	struct termios mode;
	int fd = -1;

	/* A virtio port appears some time after its driver has loaded. */
	for (int polls = 0; polls < DEVICE_POLLS; polls++) {
		fd = open(device, O_RDWR | O_NOCTTY | O_NONBLOCK | O_CLOEXEC);
		if (fd >= 0)
			break;
		usleep(DEVICE_POLL_US);
	}
	if (fd < 0)
		return error_errno(error, "cannot open %s", device);

	/* The console is a terminal for a person, and carries no frames. */
	if (strcmp(device, GUEST_CONSOLE) != 0 && !tcgetattr(fd, &mode)) {
		cfmakeraw(&mode);
		cfsetspeed(&mode, B115200);
		mode.c_cflag |= CLOCAL | CRTSCTS;
		if (tcsetattr(fd, TCSANOW, &mode))
			return error_errno(error, "cannot set up %s", device);
	}
	return fd;
}

/* Bochs overruns a FIFO that is read late, but waits for a UART whose FIFO is off. */
static int open_input(const char *device, struct error *error)
{
	int fd = open_device(device, error);
	struct serial_struct uart = { 0 };

	if (fd < 0)
		return -1;
	if (ioctl(fd, TIOCGSERIAL, &uart) || ioperm(uart.port + UART_FCR, 1, true))
		return error_errno(error, "cannot set up %s", device);
	outb(0, (uint16_t)(uart.port + UART_FCR));
	ioperm(uart.port + UART_FCR, 1, false);
	return fd;
}

int system_open_channel(struct channel *channel, const struct plan *plan, struct error *error)
{
	if (mount_at("dev", "/dev", "devtmpfs", 0, NULL, error) ||
	    load_modules(plan->channel_modules, error))
		return -1;

	channel->in_fd = channel->out_fd = open_device(plan->channel[0], error);
	if (channel->out_fd >= 0 && plan->channel[1])
		channel->in_fd = open_input(plan->channel[1], error);
	return channel->in_fd < 0 ? -1 : 0;
}

static int enter(const char *directory, struct error *error)
{
	return directory && chdir(directory) ? error_errno(error, "cannot enter %s", directory) : 0;
}

int system_prepare(const struct plan *plan, struct channel *channel, struct error *error)
{
	if (mount_at("proc", "/proc", "proc", 0, NULL, error) ||
	    mount_at("sys", "/sys", "sysfs", 0, NULL, error))
		return -1;
	if ((plan->start_cpus[0] && cpus_start(channel, error)) ||
	    load_modules(plan->modules, error))
		return -1;
	if (root_enter(plan->root[0], error) || populate_root(plan, error))
		return -1;

	/* This comes before the shares are mounted, so that no directory is made on the host. */
	make_directories(AT_FDCWD, plan->directory[0]);
	if (shares_start_trimming(plan, error))
		return -1;
	/* The trimming process is forked first, so that it does not inherit the leases on modules. */
	if (plan->modprobe[0])
		modules_offer(plan->root[0]);
	if (shares_mount(plan, error))
		return -1;

	/* With an absolute --workdir, it does not matter whether the host's directory can be entered. */
	if ((!plan->workdir[0] || *plan->workdir[0] != '/') && enter(plan->directory[0], error))
		return -1;
	return enter(plan->workdir[0], error);
}

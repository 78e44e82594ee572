// SPDX-License-Identifier: GPL-2.0-only
/*
 * QEMU could serve the port itself, but only once: after a detach its stub has no current CPU until
 * a new connection arrives, and crashes on the next packet. A serial line has no connections, so
 * this relay connects anew at gdb's first packet, and at the first packet after each detach.
 */
#include "tools/qemu/lab_relay.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <sys/socket.h>
#include <termios.h>
#include <unistd.h>

#include "shared/lib/file.h"

/* The lab's console is its first serial port, and its channel is virtio. */
#define LAB_PORT "/dev/ttyS1"

/* gdb escapes a '$' that does not start a packet, so "$D" is always a detach. */
#define PACKET_START '$'
#define DETACH	     'D'

struct gdb_relay {
	struct sockaddr_un address;
	int port;
	int stub; /* or -1 */
	bool is_attached;
	char last_byte;
};

static void disconnect(struct gdb_relay *relay)
{
	close(relay->stub);
	relay->stub = -1;
	relay->is_attached = false;
}

static void pass_to_stub(struct gdb_relay *relay, const char *data, size_t size)
{
	for (size_t i = 0; i < size; relay->last_byte = data[i++]) {
		if (data[i] == PACKET_START && !relay->is_attached) {
			disconnect(relay);
			relay->stub = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);
			relay->is_attached =
				!connect(relay->stub, (struct sockaddr *)&relay->address,
					 sizeof(relay->address));
		} else if (data[i] == DETACH && relay->last_byte == PACKET_START) {
			relay->is_attached = false;
		}
	}
	send(relay->stub, data, size, MSG_NOSIGNAL);
}

static void *run(void *argument)
{
	struct gdb_relay *relay = argument;
	char data[4096];
	ssize_t count;

	for (;;) {
		struct pollfd ends[] = { { relay->stub, POLLIN, 0 }, { relay->port, POLLIN, 0 } };

		poll(ends, 2, -1);
		if (ends[0].revents && (count = read(relay->stub, data, sizeof(data))) > 0)
			file_write_all(relay->port, data, (size_t)count);
		else if (ends[0].revents)
			disconnect(relay);
		else if (ends[1].revents && (count = read(relay->port, data, sizeof(data))) > 0)
			pass_to_stub(relay, data, (size_t)count);
	}
	return NULL;
}

int lab_relay_start(struct sockaddr_un stub, struct error *error)
{
	static struct gdb_relay relay;
	struct termios mode;
	pthread_t thread;

	relay = (struct gdb_relay){ .address = stub, .stub = -1 };
	relay.port = open(LAB_PORT, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (relay.port < 0 || tcgetattr(relay.port, &mode))
		return error_errno(error, "cannot open " LAB_PORT);
	cfmakeraw(&mode);
	cfsetspeed(&mode, B115200);
	if (tcsetattr(relay.port, TCSANOW, &mode))
		return error_errno(error, "cannot set up " LAB_PORT);

	errno = pthread_create(&thread, NULL, run, &relay);
	return errno ? error_errno(error, "cannot start a thread") : 0;
}

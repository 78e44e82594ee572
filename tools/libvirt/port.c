// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/port.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "shared/lib/file.h"

#define BLOCK_SIZE 65536

static void set_peer(struct port *port, int peer)
{
	pthread_mutex_lock(&port->lock);
	port->peer = peer;
	pthread_cond_signal(&port->changed);
	pthread_mutex_unlock(&port->lock);
}

void port_hold_input(struct port *port, bool held)
{
	pthread_mutex_lock(&port->lock);
	port->held = held;
	pthread_cond_signal(&port->changed);
	pthread_mutex_unlock(&port->lock);
}

/* After an error the output is still read, so that the guest can go on to its end. */
static void pass_on(struct port *port, int fd, const char *data, size_t size)
{
	if (fd >= 0 && file_write_all(fd, data, size))
		port->output_error = errno;
}

static void *copy_output(void *context)
{
	struct port *port = context;
	char data[BLOCK_SIZE];
	ssize_t count;
	int peer;

	while ((peer = accept4(port->listener, NULL, NULL, SOCK_CLOEXEC)) >= 0) {
		set_peer(port, peer);
		while ((count = read(peer, data, sizeof(data))) > 0) {
			pass_on(port, port->log, data, (size_t)count);
			pass_on(port, port->on_stdio ? STDOUT_FILENO : -1, data, (size_t)count);
		}
		set_peer(port, -1);
		close(peer);
	}
	return NULL;
}

/* Returns a duplicate of QEMU's socket, because the output thread closes the original when QEMU goes. */
static int await_peer(struct port *port)
{
	int peer;

	pthread_mutex_lock(&port->lock);
	while (port->peer < 0 || port->held)
		pthread_cond_wait(&port->changed, &port->lock);
	peer = fcntl(port->peer, F_DUPFD_CLOEXEC, 0);
	pthread_mutex_unlock(&port->lock);
	return peer;
}

static void *copy_input(void *context)
{
	char data[BLOCK_SIZE];
	ssize_t count;

	while ((count = file_read_some(STDIN_FILENO, data, sizeof(data))) > 0) {
		/* If QEMU goes, the rest of the input waits for the QEMU of the restored domain. */
		for (ssize_t done = 0; done < count;) {
			int peer = await_peer(context);
			ssize_t written = write(peer, data + done, (size_t)(count - done));

			done += written > 0 ? written : 0;
			close(peer);
		}
	}
	return NULL;
}

int port_listen(const char *directory, const char *name, struct error *error)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	int fd = socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0);

	snprintf(address.sun_path, sizeof(address.sun_path), "%s/%s", directory, name);
	if (fd >= 0 && !bind(fd, (struct sockaddr *)&address, sizeof(address)) && !listen(fd, 1))
		return fd;

	error_errno(error, "cannot listen on %s", address.sun_path);
	close(fd);
	return -1;
}

int port_open(struct port *port, const char *directory, const char *name, struct error *error)
{
	pthread_t input_thread;

	port->peer = -1;
	pthread_mutex_init(&port->lock, NULL);
	pthread_cond_init(&port->changed, NULL);

	port->listener = port_listen(directory, name, error);
	if (port->listener < 0)
		return -1;

	errno = pthread_create(&port->output_thread, NULL, copy_output, port);
	if (!errno && port->on_stdio)
		errno = pthread_create(&input_thread, NULL, copy_input, port);
	return errno ? error_errno(error, "cannot start a thread") : 0;
}

int port_drain(struct port *port, struct error *error)
{
	/* accept() still yields a connection that is waiting, and fails after that. */
	shutdown(port->listener, SHUT_RD);
	pthread_join(port->output_thread, NULL);
	errno = port->output_error;
	return errno ? error_errno(error, "cannot write the guest's output") : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "tools/libvirt/port.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "tools/libvirt/listener.h"
#include "shared/lib/message.h"

#define BLOCK_SIZE 65536

/* Our stdin and stdout are shared with other processes, which may have made them non-blocking. */
static bool is_ready_again(int fd, short event)
{
	return errno == EAGAIN && poll(&(struct pollfd){ fd, event, 0 }, 1, -1) > 0;
}

/* Returns how much was written, which is less than @size only on an error. */
static size_t write_all(int fd, const char *data, size_t size)
{
	size_t done = 0;

	while (done < size) {
		ssize_t count = write(fd, data + done, size - done);

		if (count >= 0)
			done += (size_t)count;
		else if (!is_ready_again(fd, POLLOUT))
			break;
	}
	return done;
}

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
	if (fd >= 0 && write_all(fd, data, size) < size)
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

/* A duplicate, because the output thread closes the original when QEMU goes. */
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

	while ((count = read(STDIN_FILENO, data, sizeof(data))) > 0 ||
	       (count < 0 && is_ready_again(STDIN_FILENO, POLLIN))) {
		for (ssize_t done = 0; done < count;) {
			int peer = await_peer(context);

			done += (ssize_t)write_all(peer, data + done, (size_t)(count - done));
			close(peer);
		}
	}
	return NULL;
}

int port_open(struct port *port, const char *directory, const char *name)
{
	pthread_t input_thread;

	port->peer = -1;
	pthread_mutex_init(&port->lock, NULL);
	pthread_cond_init(&port->changed, NULL);

	port->listener = listener_open(&port->address, directory, name);
	if (port->listener < 0)
		return STATUS_FAILED;

	errno = pthread_create(&port->output_thread, NULL, copy_output, port);
	if (!errno && port->on_stdio)
		errno = pthread_create(&input_thread, NULL, copy_input, port);
	return errno ? fail_errno("cannot start a thread") : STATUS_OK;
}

int port_drain(struct port *port)
{
	/* accept() still yields a connection that is waiting, and fails after that. */
	shutdown(port->listener, SHUT_RD);
	pthread_join(port->output_thread, NULL);
	errno = port->output_error;
	return errno ? fail_errno("cannot write the guest's output") : STATUS_OK;
}

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host's end of a serial port: a socket that QEMU connects to. A domain that is restored has a
 * new QEMU, which connects again. Threads do the copying and may block, so nothing is dropped.
 */
#ifndef TOOLS_LIBVIRT_PORT_H
#define TOOLS_LIBVIRT_PORT_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/un.h>

struct port {
	/* Set by the caller. */
	bool on_stdio;
	int log; /* gets a copy of the guest's output; or -1 */

	struct sockaddr_un address;
	int listener;
	pthread_t output_thread;
	int output_error; /* an errno, read once that thread has ended */

	pthread_mutex_t lock; /* for all below; never held while blocking on a descriptor */
	pthread_cond_t changed;
	int peer; /* -1 without a QEMU */
	bool held;
};

/* @port must last until the process exits. Returns an exit status. */
int port_open(struct port *port, const char *directory, const char *name);

/* Keeps input from a paused guest, whose memory may have been saved already. */
void port_hold_input(struct port *port, bool held);

/* Once QEMU has gone: waits until all its output has been passed on. Returns an exit status. */
int port_drain(struct port *port);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The host's end of a serial port: a socket that QEMU connects to. A domain that is restored has a
 * new QEMU, which connects again. Threads do the copying and may block, so nothing is dropped.
 */
#ifndef TOOLS_LIBVIRT_PORT_H
#define TOOLS_LIBVIRT_PORT_H

#include <pthread.h>
#include <stdbool.h>

#include "shared/lib/error.h"

struct port {
	/* Set by the caller. */
	bool on_stdio; /* the port is joined to our stdin and stdout */
	int log; /* gets a copy of the guest's output; or -1 */

	int listener;
	pthread_t output_thread;
	int output_error; /* an errno, read once @output_thread has ended */

	pthread_mutex_t
		lock; /* guards @peer and @held; never held while blocking on a descriptor */
	pthread_cond_t changed;
	int peer; /* -1 without a QEMU */
	bool held; /* see port_hold_input() */
};

/* Returns a socket that listens at @directory/@name, or -1. It starts no thread. */
int port_listen(const char *directory, const char *name, struct error *error);

/* Listens at @directory/@name, and starts the threads. @port must last until the process exits. */
int port_open(struct port *port, const char *directory, const char *name, struct error *error);

/* Keeps input from a paused guest, whose memory may have been saved already. */
void port_hold_input(struct port *port, bool held);

/* Waits until all of QEMU's output has been passed on. Call it once QEMU has gone. */
int port_drain(struct port *port, struct error *error);

#endif

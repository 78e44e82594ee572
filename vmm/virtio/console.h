/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A virtio console with one plain port, number 1, on a stream. Port 0 would be
 * a terminal, whose driver spins with interrupts off for as long as output waits.
 */
#ifndef PVFLUSH_VMM_VIRTIO_CONSOLE_H
#define PVFLUSH_VMM_VIRTIO_CONSOLE_H

#include <linux/virtio_console.h>

#include "vmm/virtio/device.h"

struct stream;

struct virtio_console {
	struct virtio_device device;
	struct virtio_console_config config;
	struct stream *stream;
	unsigned int announcements_due; /* control messages that the driver has yet to get */
	bool port_open;
	size_t sent; /* bytes of the oldest output request that are in the stream */
};

/* virtio_mmio_attach() later starts @stream. */
void virtio_console_init(struct virtio_console *console, struct stream *stream);

#endif

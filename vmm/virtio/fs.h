/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The virtio device of a shared directory. The VMM hands its queues to virtiofsd, which checks the
 * guest's descriptors itself, and passes on the server's interrupts. If the server ends, so does the VM.
 */
#ifndef PVFLUSH_VMM_VIRTIO_FS_H
#define PVFLUSH_VMM_VIRTIO_FS_H

#include <linux/virtio_fs.h>

#include "shared/lib/virtiofsd.h"
#include "shared/lib/vm_config.h"
#include "vmm/virtio/device.h"

/* The first queue is for urgent requests, and the second for all others. */
#define VIRTIO_FS_QUEUES 2U

struct virtio_fs {
	struct virtio_device device;
	struct virtio_fs_config config;
	const struct vm_config *options;
	unsigned int number; /* of the share */
	struct virtiofsd server;
	int kick_fds[VIRTIO_FS_QUEUES];
	int call_fd;
	bool active;
};

/* Prepares the device of the share @number, whose tag is SHARE_TAG. The server starts with the device. */
int virtio_fs_open(struct virtio_fs *fs, const struct vm_config *options, unsigned int number,
		   struct error *error);

#endif

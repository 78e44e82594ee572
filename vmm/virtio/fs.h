/* SPDX-License-Identifier: GPL-2.0-only */
/* A shared directory. virtiofsd serves the queues, and checks their descriptors itself. */
#ifndef PVFLUSH_VMM_VIRTIO_FS_H
#define PVFLUSH_VMM_VIRTIO_FS_H

#include <linux/virtio_fs.h>

#include "shared/lib/virtiofsd.h"
#include "shared/lib/vm_config.h"
#include "vmm/virtio/device.h"

/* One for urgent requests, and one for the rest. */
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

/* The guest mounts it by the tag "share@number". The server starts with the device. */
int virtio_fs_open(struct virtio_fs *fs, const struct vm_config *options, unsigned int number,
		   struct error *error);

#endif

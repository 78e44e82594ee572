/* SPDX-License-Identifier: GPL-2.0-only */
/* A virtio disk. It keeps no cache of its own: a finished write is in the host's page cache. */
#ifndef PVFLUSH_VMM_VIRTIO_BLOCK_H
#define PVFLUSH_VMM_VIRTIO_BLOCK_H

#include <linux/virtio_blk.h>

#include "vmm/virtio/device.h"

/* The host's file behind a disk. */
struct disk_image {
	int fd;
	uint64_t size;
	bool read_only;
};

struct virtio_block {
	struct virtio_device device;
	struct virtio_blk_config config;
	struct disk_image image;
	char serial[VIRTIO_BLK_ID_BYTES];
	bool sync_failed;
};

/* Takes a raw image or a block device, and locks it: one writer, or any number of readers. */
int disk_image_open(struct disk_image *image, const char *path, bool read_only,
		    struct error *error);

/* The disk's serial number is "disk0" for @number 0, and so on. */
void virtio_block_init(struct virtio_block *block, const struct disk_image *image,
		       unsigned int number);

#endif

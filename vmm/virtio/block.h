/* SPDX-License-Identifier: GPL-2.0-only */
/* A virtio disk. It keeps no cache of its own: a finished write is in the host's page cache. */
#ifndef PVFLUSH_VMM_VIRTIO_BLOCK_H
#define PVFLUSH_VMM_VIRTIO_BLOCK_H

#include <linux/virtio_blk.h>

#include "vmm/virtio/device.h"
#include "vmm/virtio/disk_image.h"

struct virtio_block {
	struct virtio_device device;
	struct virtio_blk_config config;
	struct disk_image image;
	char serial[VIRTIO_BLK_ID_BYTES];
	bool sync_failed;
};

/* The guest sees the serial number "disk@number". */
void virtio_block_init(struct virtio_block *block, const struct disk_image *image,
		       unsigned int number);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The host's file behind a disk. */
#ifndef PVFLUSH_VMM_VIRTIO_DISK_IMAGE_H
#define PVFLUSH_VMM_VIRTIO_DISK_IMAGE_H

#include <stdbool.h>
#include <stdint.h>

struct error;

struct disk_image {
	int fd;
	uint64_t size;
	bool read_only;
};

/* Takes a raw image or a block device, and locks it: one writer, or any number of readers. */
int disk_image_open(struct disk_image *image, const char *path, bool read_only,
		    struct error *error);

#endif

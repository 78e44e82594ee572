// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/block.h"

#include <linux/virtio_ids.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define SECTOR_SIZE 512U

static bool is_on_disk(const struct virtio_block *block, uint64_t sector, size_t length)
{
	return length % SECTOR_SIZE == 0 && sector <= block->config.capacity &&
	       length / SECTOR_SIZE <= block->config.capacity - sector;
}

static bool read_sectors(const struct virtio_block *block, uint64_t sector, struct span *data)
{
	static const uint8_t zeros[SECTOR_SIZE];
	uint64_t offset = sector * SECTOR_SIZE;

	if (!is_on_disk(block, sector, data->length))
		return false;
	while (data->length) {
		ssize_t count = preadv(block->image.fd, data->pieces, data->count, (off_t)offset);

		if (count < 0)
			return false;
		/* An image may end within its last sector. */
		if (!count)
			return offset >= block->image.size && data->length < SECTOR_SIZE &&
			       span_write(data, zeros, data->length);
		span_skip(data, (size_t)count);
		offset += (uint64_t)count;
	}
	return true;
}

/* The host reports lost writes once only, so no later flush may claim that they are safe. */
static bool flush(struct virtio_block *block)
{
	if (!block->image.read_only && fdatasync(block->image.fd))
		block->sync_failed = true;
	return !block->sync_failed;
}

static bool write_sectors(struct virtio_block *block, uint64_t sector, struct span *data)
{
	uint64_t offset = sector * SECTOR_SIZE;

	if (block->image.read_only || !is_on_disk(block, sector, data->length))
		return false;
	while (data->length) {
		ssize_t count = pwritev(block->image.fd, data->pieces, data->count, (off_t)offset);

		if (count <= 0)
			return false;
		span_skip(data, (size_t)count);
		offset += (uint64_t)count;
	}
	/* A driver that knows no flush counts on every write being durable. */
	return (block->device.state.features & VIRTIO_FEATURE(VIRTIO_BLK_F_FLUSH)) || flush(block);
}

static uint8_t carry_out(struct virtio_block *block, const struct virtio_blk_outhdr *request,
			 struct chain *chain)
{
	bool done;

	switch (request->type) {
	case VIRTIO_BLK_T_IN:
		done = read_sectors(block, request->sector, &chain->writable);
		break;
	case VIRTIO_BLK_T_OUT:
		done = write_sectors(block, request->sector, &chain->readable);
		break;
	case VIRTIO_BLK_T_FLUSH:
		done = flush(block);
		break;
	case VIRTIO_BLK_T_GET_ID:
		done = span_write(&chain->writable, block->serial, sizeof(block->serial));
		break;
	default:
		return VIRTIO_BLK_S_UNSUPP;
	}
	return done ? VIRTIO_BLK_S_OK : VIRTIO_BLK_S_IOERR;
}

static int64_t handle_request(struct virtio_device *device, struct chain *chain)
{
	size_t room = chain->writable.length;
	uint8_t *status = span_cut_last(&chain->writable);
	struct virtio_blk_outhdr request;

	if (!status || !span_read(&chain->readable, &request, sizeof(request)))
		return VIRTIO_REQUEST_BAD;
	*status = carry_out((struct virtio_block *)device, &request, chain);
	return (int64_t)(room - chain->writable.length);
}

static bool serve(struct virtio_device *device)
{
	return virtio_serve_queue(device, 0, handle_request);
}

void virtio_block_init(struct virtio_block *block, const struct disk_image *image,
		       unsigned int number)
{
	static const struct virtio_type type = {
		.id = VIRTIO_ID_BLOCK,
		.queue_count = 1,
		.start = virtio_start_worker,
		.serve = serve,
	};

	*block = (struct virtio_block){
		.device = { .type = &type,
			    .offered_features =
				    VIRTIO_FEATURE(VIRTIO_BLK_F_SEG_MAX) |
				    VIRTIO_FEATURE(image->read_only ? VIRTIO_BLK_F_RO :
								      VIRTIO_BLK_F_FLUSH),
			    .config = &block->config,
			    .config_size = sizeof(block->config) },
		.config = { .capacity = howmany(image->size, SECTOR_SIZE),
			    /* The header and the status take a descriptor each. */
			    .seg_max = VIRTQUEUE_MAX_SIZE - 2 },
		.image = *image,
	};
	snprintf(block->serial, sizeof(block->serial), "disk%u", number);
}

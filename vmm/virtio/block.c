// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/block.h"

#include <errno.h>
#include <fcntl.h>
#include <linux/virtio_ids.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "vmm/base/signature.h"

#define SECTOR_SIZE 512U

/* Each format has the name that qemu-img knows it by. */
static const struct signature image_formats[] = {
	SIGNATURE(0, "QFI\xfb\0\0\0\1", "qcow"),
	SIGNATURE(0, "QFI\xfb", "qcow2"),
	SIGNATURE(0, "QED\0", "qed"),
	SIGNATURE(0, "KDMV", "vmdk"),
	SIGNATURE(0, "# Disk DescriptorFile", "vmdk"),
	SIGNATURE(64, "\x7f\x10\xda\xbe", "vdi"),
	SIGNATURE(0, "vhdxfile", "vhdx"),
	SIGNATURE(0, "conectix", "vpc"),
	{ 0 },
};

static const struct signature compressors[] = {
	SIGNATURE(0, "\x1f\x8b\x08", "gzip"),
	SIGNATURE(0, "\3757zXZ\0", "xz"),
	SIGNATURE(0, "\x28\xb5\x2f\xfd", "zstd"),
	{ 0 },
};

static int check_format(int fd, const char *path, struct error *error)
{
	char start[512];
	ssize_t length = pread(fd, start, sizeof(start), 0);
	const struct signature *format;

	if (length < 0)
		return error_errno(error, "cannot read it");
	if (!length)
		return error_set(error, "it is empty");
	format = signature_find(image_formats, start, (size_t)length);
	if (format)
		return error_set(
			error,
			"it is a %s image, and only raw images are taken; convert it with: qemu-img convert -f %s -O raw '%s' '%s.raw'",
			format->name, format->name, path, path);
	format = signature_find(compressors, start, (size_t)length);
	if (format)
		return error_set(error, "it is compressed; unpack it with: %s -dk '%s'",
				 format->name, path);
	return 0;
}

static int open_and_lock(const char *path, bool read_only, struct error *error)
{
	struct flock lock = { .l_type = read_only ? F_RDLCK : F_WRLCK };
	struct stat status;
	int fd;

	if (stat(path, &status))
		return error_set(error, "%m");
	if (!S_ISREG(status.st_mode) && !S_ISBLK(status.st_mode))
		return error_set(error, "it is neither a file nor a block device");

	/* O_EXCL refuses a block device that the host has mounted. */
	fd = open(path, O_CLOEXEC | (read_only ? O_RDONLY : O_RDWR) |
				(!read_only && S_ISBLK(status.st_mode) ? O_EXCL : 0));
	if (fd < 0 && !read_only && !access(path, R_OK))
		return error_set(error, "%m; add ,ro to only read it");
	if (fd < 0)
		return error_set(error, "%m");
	if (!fcntl(fd, F_OFD_SETLK, &lock))
		return fd;
	if (errno == EAGAIN)
		return error_set(error, "it is in use by another VM, or is given twice");
	return error_errno(error, "cannot lock it");
}

int disk_image_open(struct disk_image *image, const char *path, bool read_only, struct error *error)
{
	image->read_only = read_only;
	image->fd = open_and_lock(path, read_only, error);
	if (image->fd < 0 || check_format(image->fd, path, error))
		return error_prefix(error, "disk %s", path);
	image->size = (uint64_t)lseek(image->fd, 0, SEEK_END);
	return 0;
}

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

/* The host reports a lost write only once, so after one failure every later sync must fail too. */
static bool sync_image(struct virtio_block *block)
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
	/* A driver that has not negotiated flushes counts on every write being durable. */
	return (block->device.state.features & VIRTIO_FEATURE(VIRTIO_BLK_F_FLUSH)) ||
	       sync_image(block);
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
		done = sync_image(block);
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
		.start = virtio_start_thread,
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

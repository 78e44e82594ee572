// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/vmm/ring.h"
#include "vmm/virtio/block.h"

#define SECTOR	UINT64_C(512)
#define SECTORS 4U

enum {
	HEADER = RING_BUFFERS,
	STATUS = RING_BUFFERS + 0x20,
	DATA = RING_BUFFERS + 0x100
};

static struct memory memory;
static struct virtio_block block;
static struct virtqueue *const queue = &block.device.state.queues[0];

static void set_up(void)
{
	struct disk_image image = { .fd = memfd_create("disk", 0), .size = SECTORS * SECTOR };

	cr_assert_eq(ftruncate(image.fd, (off_t)image.size), 0);
	ram_create(&memory);
	virtio_block_init(&block, &image, 0);
	block.device.state.features = block.device.offered_features;
	cr_assert(virtqueue_enable(queue, &ring_layout, &memory));
}

static void tear_down(void)
{
	ram_destroy(&memory);
}

TestSuite(block, .init = set_up, .fini = tear_down);

static uint8_t request(uint32_t type, uint64_t sector, uint32_t length)
{
	struct virtio_blk_outhdr header = { .type = type, .sector = sector };
	uint8_t *ram = memory.regions[0].host;
	const struct vring_desc pieces[] = {
		{ HEADER, sizeof(header), VRING_DESC_F_NEXT, 1 },
		{ DATA, length,
		  VRING_DESC_F_NEXT | (type == VIRTIO_BLK_T_OUT ? 0 : VRING_DESC_F_WRITE), 2 },
		{ STATUS, 1, VRING_DESC_F_WRITE, 0 },
	};

	memcpy(ram + HEADER, &header, sizeof(header));
	ram[STATUS] = 0xff;
	ring_submit(queue, pieces, 3);
	cr_assert(block.device.type->serve(&block.device));
	return ram[STATUS];
}

/* On this image, writes succeed and fdatasync() fails. */
static int open_unsyncable(void)
{
	return open("/dev/null", O_WRONLY);
}

Test(block, the_last_sector_is_written_and_read)
{
	uint8_t *data = memory.regions[0].host + DATA;

	data[SECTOR - 1] = 42;
	cr_expect_eq(request(VIRTIO_BLK_T_OUT, SECTORS - 1, SECTOR), VIRTIO_BLK_S_OK);
	cr_expect_eq(request(VIRTIO_BLK_T_IN, 0, SECTORS * SECTOR), VIRTIO_BLK_S_OK);
	cr_expect_eq(data[SECTOR - 1], 0);
	cr_expect_eq(data[SECTORS * SECTOR - 1], 42);
	cr_expect_eq(queue->used->ring[1].len, SECTORS * SECTOR + 1);
}

Test(block, nothing_reaches_past_the_end)
{
	for (uint32_t type = VIRTIO_BLK_T_IN; type <= VIRTIO_BLK_T_OUT; type++) {
		cr_expect_eq(request(type, SECTORS, SECTOR), VIRTIO_BLK_S_IOERR);
		cr_expect_eq(request(type, SECTORS - 1, 2 * SECTOR), VIRTIO_BLK_S_IOERR);
		cr_expect_eq(request(type, UINT64_C(1) << 55, SECTOR), VIRTIO_BLK_S_IOERR);
		cr_expect_eq(request(type, UINT64_MAX, SECTOR), VIRTIO_BLK_S_IOERR);
		cr_expect_eq(request(type, SECTORS - 1, SECTOR + 1), VIRTIO_BLK_S_IOERR);
	}
	cr_expect_eq(lseek(block.image.fd, 0, SEEK_END), SECTORS * SECTOR);
}

Test(block, a_read_only_disk_refuses_writes)
{
	block.image.read_only = true;
	cr_expect_eq(request(VIRTIO_BLK_T_OUT, 0, SECTOR), VIRTIO_BLK_S_IOERR);
}

Test(block, an_image_that_shrank_gives_errors)
{
	cr_assert_eq(ftruncate(block.image.fd, SECTORS * SECTOR - 1), 0);
	cr_expect_eq(request(VIRTIO_BLK_T_IN, SECTORS - 1, SECTOR), VIRTIO_BLK_S_IOERR);
}

Test(block, a_flush_reaches_the_host_and_its_failure_is_not_forgotten)
{
	int good = block.image.fd;

	cr_expect_eq(request(VIRTIO_BLK_T_FLUSH, 0, 0), VIRTIO_BLK_S_OK);
	block.image.fd = open_unsyncable();
	cr_expect_eq(request(VIRTIO_BLK_T_OUT, 0, SECTOR), VIRTIO_BLK_S_OK);
	cr_expect_eq(request(VIRTIO_BLK_T_FLUSH, 0, 0), VIRTIO_BLK_S_IOERR);
	block.image.fd = good;
	cr_expect_eq(request(VIRTIO_BLK_T_FLUSH, 0, 0), VIRTIO_BLK_S_IOERR);
}

Test(block, without_flushes_every_write_is_synced)
{
	block.device.state.features = 0;
	block.image.fd = open_unsyncable();
	cr_expect_eq(request(VIRTIO_BLK_T_OUT, 0, SECTOR), VIRTIO_BLK_S_IOERR);
}

Test(block, malformed_requests_are_told_apart)
{
	static const struct vring_desc no_status = { HEADER, 16, 0, 0 };

	cr_expect_eq(request(99, 0, 0), VIRTIO_BLK_S_UNSUPP);
	ring_submit(queue, &no_status, 1);
	cr_expect_not(block.device.type->serve(&block.device));
}

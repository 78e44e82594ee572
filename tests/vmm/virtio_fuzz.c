// SPDX-License-Identifier: GPL-2.0-only
/*
 * A libFuzzer target that plays the driver of a disk or a console. The first byte
 * picks the device, the next fill the start of RAM, where the rings are, and the
 * rest are accesses to registers. The device starts out set up, or few inputs
 * would reach a queue.
 */
#include <linux/virtio_mmio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/vmm/ring.h"
#include "vmm/devices/ioapic.h"
#include "vmm/devices/stream.h"
#include "vmm/kvm/vm.h"
#include "vmm/virtio/block.h"
#include "vmm/virtio/console.h"

#define DISK_SIZE    4096
#define RAM_PREFIX   0x120U
#define STATUS_READY (VIRTIO_CONFIG_S_FEATURES_OK | VIRTIO_CONFIG_S_DRIVER_OK)

struct access {
	uint8_t word;
	uint8_t is_read;
	uint8_t value[4];
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static struct vm vm;
static struct stream stream;
static struct disk_image image = { .size = DISK_SIZE };

static void write_register(uint32_t offset, uint32_t value)
{
	bus_access(&vm.mmio, LAYOUT_VIRTIO + offset, (uint8_t *)&value, sizeof(value), true);
}

/* All queues share one ring, which a hostile driver may do too. */
static void set_up(const struct virtio_device *device)
{
	write_register(VIRTIO_MMIO_DRIVER_FEATURES_SEL, 1);
	write_register(VIRTIO_MMIO_DRIVER_FEATURES, 1U << (VIRTIO_F_VERSION_1 - 32));
	for (uint32_t i = 0; i < device->type->queue_count; i++) {
		write_register(VIRTIO_MMIO_QUEUE_SEL, i);
		write_register(VIRTIO_MMIO_QUEUE_NUM, ring_layout.size);
		write_register(VIRTIO_MMIO_QUEUE_AVAIL_LOW, (uint32_t)ring_layout.available);
		write_register(VIRTIO_MMIO_QUEUE_USED_LOW, (uint32_t)ring_layout.used);
		write_register(VIRTIO_MMIO_QUEUE_READY, 1);
	}
	write_register(VIRTIO_MMIO_STATUS, STATUS_READY);
	if (device->state.status != STATUS_READY)
		abort();
}

/* Without its thread, a device is served within the notification. */
static void attach(struct virtio_device *device)
{
	static struct virtio_type threadless;
	static struct ioapic ioapic;
	struct error error;

	threadless = *device->type;
	threadless.start = NULL;
	device->type = &threadless;
	vm = (struct vm){ .fd = -1 };
	ram_create(&vm.memory);
	ioapic_attach(&ioapic, &vm);
	virtio_mmio_attach(device, 0, &vm, &ioapic, &error);
	set_up(device);
}

static struct virtio_device *create_device(uint8_t choice)
{
	static struct virtio_console console;
	static struct virtio_block block;

	if (choice % 2) {
		virtio_block_init(&block, &image, 0);
		return &block.device;
	}
	/* A little input, and a little room for output at the buffer's end. Nothing writes it out. */
	stream.out_fd = stream.copy_fd = 0;
	stream.in.start = 0;
	stream.in.length = choice;
	stream.out.length = STREAM_BUFFER_SIZE - choice;
	virtio_console_init(&console, &stream);
	return &console.device;
}

static void play(const uint8_t *data, size_t size)
{
	struct access access;

	write_register(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
	for (; size >= sizeof(access); data += sizeof(access), size -= sizeof(access)) {
		memcpy(&access, data, sizeof(access));
		/* A reset waits for room, so output is thrown away from here on. */
		if (access.word * 4U == VIRTIO_MMIO_STATUS)
			stream.out_fd = stream.copy_fd = -1;
		bus_access(&vm.mmio, LAYOUT_VIRTIO + access.word * 4U, access.value,
			   sizeof(access.value), !(access.is_read % 2));
	}
	write_register(VIRTIO_MMIO_QUEUE_NOTIFY, 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	if (size <= RAM_PREFIX)
		return 0;
	if (!image.fd) {
		image.fd = memfd_create("disk", 0);
		if (ftruncate(image.fd, DISK_SIZE))
			abort();
	}

	attach(create_device(data[0]));
	memcpy(vm.memory.regions[0].host, data + 1, RAM_PREFIX);
	play(data + 1 + RAM_PREFIX, size - 1 - RAM_PREFIX);
	ram_destroy(&vm.memory);

	if (lseek(image.fd, 0, SEEK_END) != DISK_SIZE)
		abort();
	return 0;
}

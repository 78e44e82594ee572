// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <sys/mman.h>
#include <unistd.h>

#include "tests/vmm/ring.h"
#include "vmm/base/ending.h"
#include "vmm/devices/stream.h"
#include "vmm/virtio/console.h"

#define OUTPUT_QUEUE 5

Test(console, a_reset_loses_no_queued_output)
{
	static struct virtio_console console;
	static struct ending ending;
	static struct stream stream;
	struct virtqueue *queue = &console.device.state.queues[OUTPUT_QUEUE];
	/* The chain is three quarters of the stream's buffer. */
	struct vring_desc pieces[6];
	struct memory memory;
	struct error error;

	stream = (struct stream){
		.in_fd = -1, .out_fd = memfd_create("output", 0), .copy_fd = -1, .ending = &ending
	};
	virtio_console_init(&console, &stream);
	ram_create(&memory);
	cr_assert(virtqueue_enable(queue, &ring_layout, &memory));
	queue->available->flags = VRING_AVAIL_F_NO_INTERRUPT;
	for (uint16_t i = 0; i < 6; i++)
		pieces[i] = (struct vring_desc){ HIGH_RAM, RAM_SIZE, i < 5 ? VRING_DESC_F_NEXT : 0,
						 i + 1 };
	for (unsigned int i = 0; i < RING_SIZE; i++)
		ring_submit(queue, pieces, 6);
	cr_assert_eq(console.device.type->start(&console.device, &error), 0);

	pthread_mutex_lock(&console.device.lock);
	console.device.type->reset(&console.device);
	pthread_mutex_unlock(&console.device.lock);

	while (!stream_is_drained(&stream))
		usleep(1000);
	cr_expect_eq(lseek(stream.out_fd, 0, SEEK_END), RING_SIZE * 6 * RAM_SIZE);
	ram_destroy(&memory);
}

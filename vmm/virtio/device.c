// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/device.h"

#include <linux/kvm.h>
#include <linux/virtio_mmio.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/ioctl.h>

#include "vmm/base/thread.h"
#include "vmm/devices/ioapic.h"
#include "vmm/kvm/vm.h"

void virtio_interrupt(struct virtio_device *device, uint32_t cause)
{
	device->interrupts |= cause;
	ioapic_raise(device->ioapic, device->irq);
}

void virtio_mark_broken(struct virtio_device *device)
{
	device->state.status |= VIRTIO_CONFIG_S_NEEDS_RESET;
	virtio_interrupt(device, VIRTIO_MMIO_INT_CONFIG);
}

bool virtio_serve_queue(struct virtio_device *device, unsigned int index, virtio_request_fn *handle)
{
	struct virtqueue *queue = &device->state.queues[index];
	struct chain chain;

	/*
	 * Serve at most one ring of requests, so that no guest can keep this thread here. The
	 * driver notifies again for requests that it adds.
	 */
	for (unsigned int i = 0; i < queue->size; i++) {
		enum virtqueue_result result = virtqueue_peek(queue, &chain);
		int64_t written;

		if (result != VIRTQUEUE_CHAIN)
			return result == VIRTQUEUE_EMPTY;
		written = handle(device, &chain);
		if (written < 0)
			return written == VIRTIO_REQUEST_LATER;
		virtqueue_finish(queue, &chain, (uint32_t)written);
	}
	return true;
}

void virtio_serve(struct virtio_device *device)
{
	const uint32_t ready = VIRTIO_CONFIG_S_DRIVER_OK, broken = VIRTIO_CONFIG_S_NEEDS_RESET;
	bool interrupt = false;

	pthread_mutex_lock(&device->lock);
	device->watched_fd = -1;
	if (device->type->serve && (device->state.status & (ready | broken)) == ready &&
	    !device->type->serve(device))
		virtio_mark_broken(device);
	for (unsigned int i = 0; i < device->type->queue_count; i++)
		interrupt |= virtqueue_take_interrupt(&device->state.queues[i]);
	if (interrupt)
		virtio_interrupt(device, VIRTIO_MMIO_INT_VRING);
	pthread_mutex_unlock(&device->lock);
}

int virtio_open_kick(const struct virtio_device *device, int queue, struct error *error)
{
	struct kvm_ioeventfd kick = {
		.addr = device->address + VIRTIO_MMIO_QUEUE_NOTIFY,
		.len = sizeof(uint32_t),
		.datamatch = queue < 0 ? 0 : (uint64_t)queue,
		.flags = queue < 0 ? 0 : KVM_IOEVENTFD_FLAG_DATAMATCH,
		.fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK),
	};

	if (kick.fd < 0 || ioctl(device->vm->fd, KVM_IOEVENTFD, &kick))
		return error_errno(error, "cannot set up a virtio device's notifications");
	return kick.fd;
}

static void run_device_thread(void *context)
{
	struct virtio_device *device = context;
	eventfd_t count;

	for (;;) {
		struct pollfd events[] = {
			{ .fd = device->kick_fd, .events = POLLIN },
			{ .fd = device->watched_fd, .events = POLLIN },
		};

		poll(events, 2, -1);
		/*
		 * Clear the event before reading the queues, so that no later notification is lost.
		 */
		if (events[0].revents)
			eventfd_read(device->kick_fd, &count);
		virtio_serve(device);
	}
}

int virtio_start_thread(struct virtio_device *device, struct error *error)
{
	device->kick_fd = virtio_open_kick(device, -1, error);
	if (device->kick_fd < 0)
		return -1;
	return thread_start("virtio", run_device_thread, device, error) < 0 ? -1 : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/* The registers of virtio's memory-mapped transport, version 2. */
#include "vmm/virtio/device.h"

#include <linux/virtio_mmio.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/param.h>

#include "vmm/kvm/vm.h"

#define MMIO_MAGIC   0x74726976U /* "virt" */
#define MMIO_VERSION 2U
#define MMIO_VENDOR  0x4c465650U /* "PVFL" */

static uint32_t get_word(uint64_t wide, uint32_t word)
{
	return word < 2 ? (uint32_t)(wide >> (32 * word)) : 0;
}

static void set_word(uint64_t *wide, uint32_t word, uint32_t value)
{
	if (word >= 2)
		return;
	*wide &= ~((uint64_t)UINT32_MAX << (32 * word));
	*wide |= (uint64_t)value << (32 * word);
}

static bool has_selected_queue(const struct virtio_device *device)
{
	return device->state.selected_queue < device->type->queue_count;
}

static uint32_t read_config(const struct virtio_device *device, uint32_t offset)
{
	uint32_t value = 0;

	if (offset < device->config_size)
		memcpy(&value, (const uint8_t *)device->config + offset,
		       MIN(sizeof(value), device->config_size - offset));
	return value;
}

static uint32_t read_locked(const struct virtio_device *device, uint32_t offset)
{
	const struct virtio_state *state = &device->state;

	switch (offset) {
	case VIRTIO_MMIO_MAGIC_VALUE:
		return MMIO_MAGIC;
	case VIRTIO_MMIO_VERSION:
		return MMIO_VERSION;
	case VIRTIO_MMIO_DEVICE_ID:
		return device->type->id;
	case VIRTIO_MMIO_VENDOR_ID:
		return MMIO_VENDOR;
	case VIRTIO_MMIO_DEVICE_FEATURES:
		return get_word(device->offered_features, state->offer_word);
	case VIRTIO_MMIO_QUEUE_NUM_MAX:
		return has_selected_queue(device) ? VIRTQUEUE_MAX_SIZE : 0;
	case VIRTIO_MMIO_QUEUE_READY:
		return has_selected_queue(device) && state->queues[state->selected_queue].size;
	case VIRTIO_MMIO_STATUS:
		return state->status;
	case VIRTIO_MMIO_SHM_LEN_LOW:
	case VIRTIO_MMIO_SHM_LEN_HIGH:
		/* There is no shared memory region. */
		return UINT32_MAX;
	default:
		if (offset < VIRTIO_MMIO_CONFIG)
			return 0;
		return read_config(device, offset - VIRTIO_MMIO_CONFIG);
	}
}

static uint32_t read_register(void *context, uint32_t offset)
{
	struct virtio_device *device = context;
	uint32_t value;

	if (offset == VIRTIO_MMIO_INTERRUPT_STATUS)
		return device->interrupts;
	pthread_mutex_lock(&device->lock);
	value = read_locked(device, offset);
	pthread_mutex_unlock(&device->lock);
	return value;
}

static void reset(struct virtio_device *device)
{
	if (device->type->reset)
		device->type->reset(device);
	device->state = (struct virtio_state){ 0 };
	device->interrupts = 0;
}

static void set_status(struct virtio_device *device, uint32_t status)
{
	struct virtio_state *state = &device->state;
	/* Only a reset clears a bit of the status. */
	uint32_t added = status & ~state->status & UINT8_MAX;

	if ((state->features & ~device->offered_features) ||
	    !(state->features & VIRTIO_FEATURE(VIRTIO_F_VERSION_1)))
		added &= ~(uint32_t)VIRTIO_CONFIG_S_FEATURES_OK;
	state->status |= added;
	if (!(added & VIRTIO_CONFIG_S_DRIVER_OK))
		return;

	if (!(state->status & VIRTIO_CONFIG_S_FEATURES_OK) ||
	    (device->type->activate && !device->type->activate(device)))
		virtio_mark_broken(device);
	else if (device->kick_fd >= 0)
		eventfd_write(device->kick_fd, 1); /* The driver may have filled a queue already. */
}

static void write_queue_register(struct virtio_device *device, uint32_t offset, uint32_t value)
{
	struct virtqueue_layout *layout = &device->state.layouts[device->state.selected_queue];
	struct virtqueue *queue = &device->state.queues[device->state.selected_queue];
	uint32_t word = offset / 4 % 2;

	switch (offset) {
	case VIRTIO_MMIO_QUEUE_NUM:
		layout->size = value;
		break;
	case VIRTIO_MMIO_QUEUE_DESC_LOW:
	case VIRTIO_MMIO_QUEUE_DESC_HIGH:
		set_word(&layout->descriptors, word, value);
		break;
	case VIRTIO_MMIO_QUEUE_AVAIL_LOW:
	case VIRTIO_MMIO_QUEUE_AVAIL_HIGH:
		set_word(&layout->available, word, value);
		break;
	case VIRTIO_MMIO_QUEUE_USED_LOW:
	case VIRTIO_MMIO_QUEUE_USED_HIGH:
		set_word(&layout->used, word, value);
		break;
	case VIRTIO_MMIO_QUEUE_READY:
		if (!value)
			*queue = (struct virtqueue){ 0 };
		else if (!queue->size && !virtqueue_enable(queue, layout, &device->vm->memory))
			virtio_mark_broken(device);
		break;
	}
}

static void write_locked(struct virtio_device *device, uint32_t offset, uint32_t value)
{
	struct virtio_state *state = &device->state;

	switch (offset) {
	case VIRTIO_MMIO_DEVICE_FEATURES_SEL:
		state->offer_word = value;
		break;
	case VIRTIO_MMIO_DRIVER_FEATURES_SEL:
		state->feature_word = value;
		break;
	case VIRTIO_MMIO_DRIVER_FEATURES:
		if (!(state->status & VIRTIO_CONFIG_S_FEATURES_OK))
			set_word(&state->features, state->feature_word, value);
		break;
	case VIRTIO_MMIO_QUEUE_SEL:
		state->selected_queue = value;
		break;
	case VIRTIO_MMIO_STATUS:
		if (value)
			set_status(device, value);
		else
			reset(device);
		break;
	default:
		if (has_selected_queue(device))
			write_queue_register(device, offset, value);
	}
}

static void write_register(void *context, uint32_t offset, uint32_t value)
{
	struct virtio_device *device = context;

	if (offset == VIRTIO_MMIO_INTERRUPT_ACK) {
		device->interrupts &= ~value;
	} else if (offset == VIRTIO_MMIO_QUEUE_NOTIFY && device->kick_fd >= 0) {
		eventfd_write(device->kick_fd, 1);
	} else if (offset == VIRTIO_MMIO_QUEUE_NOTIFY) {
		virtio_serve(device);
	} else {
		pthread_mutex_lock(&device->lock);
		write_locked(device, offset, value);
		pthread_mutex_unlock(&device->lock);
	}
}

int virtio_mmio_attach(struct virtio_device *device, unsigned int index, struct vm *vm,
		       struct ioapic *ioapic, struct error *error)
{
	static const struct bus_ops ops = { read_register, write_register };

	device->offered_features |= VIRTIO_FEATURE(VIRTIO_F_VERSION_1);
	device->vm = vm;
	device->ioapic = ioapic;
	device->irq = IRQ_FIRST_VIRTIO + index;
	device->address = LAYOUT_VIRTIO + index * LAYOUT_VIRTIO_SIZE;
	device->kick_fd = -1;
	device->watched_fd = -1;
	pthread_mutex_init(&device->lock, NULL);
	bus_add(&vm->mmio, device->address, LAYOUT_VIRTIO_SIZE, &ops, device);
	return device->type->start ? device->type->start(device, error) : 0;
}

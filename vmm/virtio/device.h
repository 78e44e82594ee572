/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What all virtio devices share. Each kind of device fills in a struct virtio_type. mmio.c serves
 * the device's registers, and device.c its queues. "The driver" is the guest's, and is untrusted:
 * if it breaks the rules, the device stops until it is reset.
 */
#ifndef PVFLUSH_VMM_VIRTIO_DEVICE_H
#define PVFLUSH_VMM_VIRTIO_DEVICE_H

#include <linux/virtio_config.h>
#include <pthread.h>
#include <stdatomic.h>

#include "vmm/virtio/queue.h"

#define VIRTIO_MAX_QUEUES 6U

#define VIRTIO_FEATURE(bit) (UINT64_C(1) << (bit))

struct error;
struct ioapic;
struct virtio_device;
struct vm;

/* Any of the functions may be NULL. All but start() are called with the device's lock held. */
struct virtio_type {
	uint32_t id;
	unsigned int queue_count;
	/* Called once, when the device has its address. */
	int (*start)(struct virtio_device *device, struct error *error);
	/* Called when the driver is ready. False means that the driver broke the rules. */
	bool (*activate)(struct virtio_device *device);
	/* Serves the queues. False means that the driver broke the rules. */
	bool (*serve)(struct virtio_device *device);
	/* After this, the device no longer touches the guest's memory. */
	void (*reset)(struct virtio_device *device);
};

/* What the driver has set, and a reset clears. */
struct virtio_state {
	uint32_t status;
	uint64_t features;
	uint32_t offer_word;
	uint32_t feature_word;
	uint32_t selected_queue;
	struct virtqueue_layout layouts[VIRTIO_MAX_QUEUES];
	struct virtqueue queues[VIRTIO_MAX_QUEUES];
};

/* The first member of each kind of device. */
struct virtio_device {
	/* Set by the kind of device. */
	const struct virtio_type *type;
	uint64_t offered_features;
	const void *config;
	size_t config_size;

	/* Set by virtio_mmio_attach(). */
	struct vm *vm;
	struct ioapic *ioapic;
	unsigned int irq;
	uint64_t address;

	/*
	 * The lock guards state. It is held during a disk's I/O, so interrupts, which the guest's
	 * handler reads and clears, is atomic instead.
	 */
	pthread_mutex_t lock;
	struct virtio_state state;
	_Atomic uint32_t interrupts;

	/* These two are used only by a device with a thread; see virtio_start_thread(). */
	int kick_fd;
	_Atomic int watched_fd; /* serve() also runs when this is readable; or -1 */
};

/* Makes @device the guest's virtio device number @index, and starts it. */
int virtio_mmio_attach(struct virtio_device *device, unsigned int index, struct vm *vm,
		       struct ioapic *ioapic, struct error *error);

/* Takes the lock, calls the type's serve(), and interrupts the guest. Any thread may call this. */
void virtio_serve(struct virtio_device *device);

/* Both need the lock. A broken device stops until the driver resets it. */
void virtio_mark_broken(struct virtio_device *device);
void virtio_interrupt(struct virtio_device *device, uint32_t cause);

/* What a request handler returns, other than the number of bytes that it wrote. */
enum {
	VIRTIO_REQUEST_BAD = -1,
	VIRTIO_REQUEST_LATER = -2
};
typedef int64_t virtio_request_fn(struct virtio_device *device, struct chain *chain);

/* For serve(): passes the waiting requests to @handle in turn. False if one is bad. */
bool virtio_serve_queue(struct virtio_device *device, unsigned int index,
			virtio_request_fn *handle);

/*
 * Returns an eventfd that KVM signals, in place of an exit, when the driver
 * notifies @queue, or any queue if that is negative. -1 on failure.
 */
int virtio_open_kick(const struct virtio_device *device, int queue, struct error *error);

/*
 * A start() that gives the device its own thread. Otherwise the notifying vCPU's thread serves it.
 */
int virtio_start_thread(struct virtio_device *device, struct error *error);

#endif

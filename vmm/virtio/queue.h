/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A split virtqueue, from the device's side. The guest may rewrite any of it at
 * any time: each field is read once, and every address is checked before use.
 * Nothing here locks: the caller holds the device's lock.
 */
#ifndef PVFLUSH_VMM_VIRTIO_QUEUE_H
#define PVFLUSH_VMM_VIRTIO_QUEUE_H

#include <linux/virtio_ring.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/uio.h>

#define VIRTQUEUE_MAX_SIZE 256U

struct memory;

/* A queue's size and addresses, as the driver has written them. They are unchecked. */
struct virtqueue_layout {
	uint32_t size;
	uint64_t descriptors;
	uint64_t available;
	uint64_t used;
};

struct virtqueue {
	const struct memory *memory;
	uint16_t size; /* 0 unless enabled */
	volatile struct vring_desc *descriptors;
	struct vring_avail *available;
	struct vring_used *used;
	uint16_t next_available;
	uint16_t next_used;
	bool has_finished; /* some request, since the last virtqueue_take_interrupt() */
};

/* A run of bytes in pieces of guest RAM, used up from its front. No piece is empty. */
struct span {
	struct iovec *pieces;
	int count;
	size_t length;
};

/* One request. Its spans point into its own pieces, so a chain cannot be copied. */
struct chain {
	uint16_t head;
	struct span readable;
	struct span writable;
	struct iovec pieces[VIRTQUEUE_MAX_SIZE];
};

enum virtqueue_result {
	VIRTQUEUE_BROKEN = -1,
	VIRTQUEUE_EMPTY,
	VIRTQUEUE_CHAIN
};

/* False if the size is no power of two up to the maximum, or a ring is unaligned or not RAM. */
bool virtqueue_enable(struct virtqueue *queue, const struct virtqueue_layout *layout,
		      const struct memory *memory);

/* Puts the oldest request in @chain. The request stays in the queue until virtqueue_finish(). */
enum virtqueue_result virtqueue_peek(const struct virtqueue *queue, struct chain *chain);
void virtqueue_finish(struct virtqueue *queue, const struct chain *chain, uint32_t written);

/* Whether requests were finished since the last call, and the driver wants to be told. */
bool virtqueue_take_interrupt(struct virtqueue *queue);

/* @length is at most span->length. */
void span_skip(struct span *span, size_t length);

/* If the span is too short, both return false and do nothing. */
bool span_read(struct span *span, void *bytes, size_t length);
bool span_write(struct span *span, const void *bytes, size_t length);

/* Cuts off the last byte, and returns its address; NULL if the span is empty. */
uint8_t *span_cut_last(struct span *span);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/virtio/queue.h"

#include <string.h>
#include <sys/param.h>

#include "vmm/base/memory.h"

static void *map_ring(const struct memory *memory, uint64_t address, uint64_t alignment,
		      size_t size)
{
	return address % alignment ? NULL : memory_at(memory, address, size);
}

bool virtqueue_enable(struct virtqueue *queue, const struct virtqueue_layout *layout,
		      const struct memory *memory)
{
	size_t size = layout->size;
	/* Both rings have flags and an index before their entries, and an event index after. */
	size_t frame = 3 * sizeof(uint16_t);

	*queue = (struct virtqueue){
		.memory = memory,
		.descriptors = map_ring(memory, layout->descriptors, VRING_DESC_ALIGN_SIZE,
					size * sizeof(struct vring_desc)),
		.available = map_ring(memory, layout->available, VRING_AVAIL_ALIGN_SIZE,
				      frame + size * sizeof(uint16_t)),
		.used = map_ring(memory, layout->used, VRING_USED_ALIGN_SIZE,
				 frame + size * sizeof(struct vring_used_elem)),
	};
	if (size <= VIRTQUEUE_MAX_SIZE && !(size & (size - 1)) && queue->descriptors &&
	    queue->available && queue->used)
		queue->size = (uint16_t)size;
	return queue->size;
}

static bool add_piece(struct chain *chain, const struct vring_desc *descriptor,
		      const struct memory *memory)
{
	bool writable = descriptor->flags & VRING_DESC_F_WRITE;
	struct span *span = writable ? &chain->writable : &chain->readable;
	void *bytes = memory_at(memory, descriptor->addr, descriptor->len);

	/* Indirect tables are not offered, and readable buffers must come before writable ones. */
	if (!bytes || (descriptor->flags & VRING_DESC_F_INDIRECT) ||
	    (!writable && chain->writable.count))
		return false;
	if (!descriptor->len)
		return true;

	span->pieces[span->count++] = (struct iovec){ bytes, descriptor->len };
	span->length += descriptor->len;
	if (!writable)
		chain->writable.pieces++;
	return chain->readable.length + chain->writable.length <= UINT32_MAX;
}

static bool walk_chain(const struct virtqueue *queue, struct chain *chain)
{
	uint16_t index = chain->head;

	chain->readable = chain->writable = (struct span){ .pieces = chain->pieces };
	/* A chain that is longer than the table has a loop. */
	for (unsigned int steps = 0; steps < queue->size && index < queue->size; steps++) {
		struct vring_desc descriptor = queue->descriptors[index];

		if (!add_piece(chain, &descriptor, queue->memory))
			return false;
		if (!(descriptor.flags & VRING_DESC_F_NEXT))
			return true;
		index = descriptor.next;
	}
	return false;
}

enum virtqueue_result virtqueue_peek(const struct virtqueue *queue, struct chain *chain)
{
	uint16_t waiting;

	if (!queue->size)
		return VIRTQUEUE_EMPTY;
	/* Acquire: the driver fills in a request before it raises the index. */
	waiting = __atomic_load_n(&queue->available->idx, __ATOMIC_ACQUIRE) - queue->next_available;
	if (!waiting)
		return VIRTQUEUE_EMPTY;
	chain->head = __atomic_load_n(&queue->available->ring[queue->next_available % queue->size],
				      __ATOMIC_RELAXED);
	if (waiting > queue->size || !walk_chain(queue, chain))
		return VIRTQUEUE_BROKEN;
	return VIRTQUEUE_CHAIN;
}

void virtqueue_finish(struct virtqueue *queue, const struct chain *chain, uint32_t written)
{
	queue->used->ring[queue->next_used % queue->size] =
		(struct vring_used_elem){ chain->head, written };
	queue->next_available++;
	queue->has_finished = true;
	/* Release: the driver must find the data and the entry once it sees the index. */
	__atomic_store_n(&queue->used->idx, ++queue->next_used, __ATOMIC_RELEASE);
}

bool virtqueue_take_interrupt(struct virtqueue *queue)
{
	if (!queue->has_finished)
		return false;
	queue->has_finished = false;
	/*
	 * The driver clears NO_INTERRUPT and then reads the used index. We have stored the index,
	 * and now read the flag. With this fence, at least one side sees the other's store.
	 */
	__atomic_thread_fence(__ATOMIC_SEQ_CST);
	return !(__atomic_load_n(&queue->available->flags, __ATOMIC_RELAXED) &
		 VRING_AVAIL_F_NO_INTERRUPT);
}

void span_skip(struct span *span, size_t length)
{
	span->length -= length;
	while (length && length >= span->pieces->iov_len) {
		length -= span->pieces->iov_len;
		span->pieces++;
		span->count--;
	}
	if (length) {
		span->pieces->iov_base = (uint8_t *)span->pieces->iov_base + length;
		span->pieces->iov_len -= length;
	}
}

bool span_read(struct span *span, void *bytes, size_t length)
{
	if (length > span->length)
		return false;
	for (size_t done = 0, step; done < length; done += step) {
		step = MIN(length - done, span->pieces->iov_len);
		memcpy((uint8_t *)bytes + done, span->pieces->iov_base, step);
		span_skip(span, step);
	}
	return true;
}

bool span_write(struct span *span, const void *bytes, size_t length)
{
	if (length > span->length)
		return false;
	for (size_t done = 0, step; done < length; done += step) {
		step = MIN(length - done, span->pieces->iov_len);
		memcpy(span->pieces->iov_base, (const uint8_t *)bytes + done, step);
		span_skip(span, step);
	}
	return true;
}

uint8_t *span_cut_last(struct span *span)
{
	struct iovec *last;

	if (!span->length)
		return NULL;
	last = &span->pieces[span->count - 1];
	span->length--;
	if (!--last->iov_len)
		span->count--;
	return (uint8_t *)last->iov_base + last->iov_len;
}

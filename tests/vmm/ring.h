/* SPDX-License-Identifier: GPL-2.0-only */
/* A driver's side of one virtqueue, in RAM whose ends AddressSanitizer watches. */
#ifndef PVFLUSH_TESTS_VMM_RING_H
#define PVFLUSH_TESTS_VMM_RING_H

#include <stdlib.h>

#include "vmm/base/memory.h"
#include "vmm/virtio/queue.h"

#define RING_SIZE 8U
#define RAM_SIZE  0x2000U
#define HIGH_RAM  UINT64_C(0x100000000)

enum {
	RING_DESCRIPTORS = 0,
	RING_AVAILABLE = 0x100,
	RING_USED = 0x200,
	RING_BUFFERS = 0x400
};

static const struct virtqueue_layout ring_layout = { RING_SIZE, RING_DESCRIPTORS, RING_AVAILABLE,
						     RING_USED };

static inline void ram_create(struct memory *memory)
{
	*memory = (struct memory){
		.regions = { { .size = RAM_SIZE, .host = calloc(1, RAM_SIZE) },
			     { .address = HIGH_RAM,
			       .size = RAM_SIZE,
			       .host = calloc(1, RAM_SIZE) } },
		.region_count = 2,
	};
}

static inline void ram_destroy(struct memory *memory)
{
	free(memory->regions[0].host);
	free(memory->regions[1].host);
}

/* Makes the chain that starts at descriptor 0 available. */
static inline void ring_submit(struct virtqueue *queue, const struct vring_desc *descriptors,
			       size_t count)
{
	for (size_t i = 0; i < count; i++)
		queue->descriptors[i] = descriptors[i];
	queue->available->ring[queue->available->idx++ % RING_SIZE] = 0;
}

#endif

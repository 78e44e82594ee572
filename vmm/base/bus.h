/* SPDX-License-Identifier: GPL-2.0-only */
/* Hands the guest's port and memory-mapped accesses to devices. */
#ifndef PVFLUSH_VMM_BASE_BUS_H
#define PVFLUSH_VMM_BASE_BUS_H

#include <stdbool.h>
#include <stdint.h>

#include "vmm/base/layout.h"

/* Called on vCPU threads, several at a time. @offset is within the range, all else unchecked. */
struct bus_ops {
	uint32_t (*read)(void *device, uint32_t offset); /* or NULL */
	void (*write)(void *device, uint32_t offset, uint32_t value); /* or NULL */
};

struct bus_range {
	uint64_t start;
	uint32_t size;
	const struct bus_ops *ops;
	void *device;
};

/* Filled before the guest runs. */
struct bus {
	struct bus_range ranges[VIRTIO_MAX_DEVICES + 1];
	unsigned int count;
};

void bus_add(struct bus *bus, uint64_t start, uint32_t size, const struct bus_ops *ops,
	     void *device);

/* Where no device answers, and above four bytes, reads give all ones and writes are lost. */
void bus_access(const struct bus *bus, uint64_t address, uint8_t *data, uint32_t length,
		bool is_write);

#endif

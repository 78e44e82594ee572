/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A bus hands the guest's accesses, to ports or to memory-mapped registers, to the device whose
 * range holds the address. Devices are added before the guest runs, so a bus needs no lock.
 */
#ifndef PVFLUSH_VMM_BASE_BUS_H
#define PVFLUSH_VMM_BASE_BUS_H

#include <stdbool.h>
#include <stdint.h>

#include "vmm/base/layout.h"

/*
 * Called on vCPU threads, several at a time. @offset lies within the device's range. Its alignment
 * and @value are the guest's, and are unchecked.
 */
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

struct bus {
	struct bus_range ranges[VIRTIO_MAX_DEVICES + 1];
	unsigned int count;
};

void bus_add(struct bus *bus, uint64_t start, uint32_t size, const struct bus_ops *ops,
	     void *device);

/*
 * If no device answers, or @length is above four bytes, a read gives all ones and a write is lost.
 */
void bus_access(const struct bus *bus, uint64_t address, uint8_t *data, uint32_t length,
		bool is_write);

#endif

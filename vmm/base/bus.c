// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/base/bus.h"

#include <assert.h>
#include <string.h>

void bus_add(struct bus *bus, uint64_t start, uint32_t size, const struct bus_ops *ops,
	     void *device)
{
	assert(bus->count < sizeof(bus->ranges) / sizeof(bus->ranges[0]));
	bus->ranges[bus->count++] = (struct bus_range){ start, size, ops, device };
}

static const struct bus_range *find_range(const struct bus *bus, uint64_t address)
{
	for (unsigned int i = 0; i < bus->count; i++) {
		if (address - bus->ranges[i].start < bus->ranges[i].size)
			return &bus->ranges[i];
	}
	return NULL;
}

void bus_access(const struct bus *bus, uint64_t address, uint8_t *data, uint32_t length,
		bool is_write)
{
	const struct bus_range *range = find_range(bus, address);
	uint32_t value = 0;

	if (!range || length > sizeof(value) ||
	    (is_write ? !range->ops->write : !range->ops->read)) {
		if (!is_write)
			memset(data, 0xff, length);
	} else if (is_write) {
		memcpy(&value, data, length);
		range->ops->write(range->device, (uint32_t)(address - range->start), value);
	} else {
		value = range->ops->read(range->device, (uint32_t)(address - range->start));
		memcpy(data, &value, length);
	}
}

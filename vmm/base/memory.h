/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Guest RAM: where it lies for the guest, and how the host backs it. memory_plan() lays it out,
 * memory_map() backs it, and from then on any thread may use memory_at().
 */
#ifndef PVFLUSH_VMM_BASE_MEMORY_H
#define PVFLUSH_VMM_BASE_MEMORY_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct error;
struct memory_config;

/* One region lies below the hole for devices, and one above. Region N is KVM's memory slot N. */
#define MEMORY_MAX_REGIONS 2

struct memory_region {
	uint64_t address; /* guest-physical */
	uint64_t size;
	uint64_t offset; /* within memory.fd */
	uint8_t *host;
};

/* Constant once the guest runs. */
struct memory {
	struct memory_region regions[MEMORY_MAX_REGIONS];
	unsigned int region_count;
	uint64_t size;
	uint64_t huge_page_size; /* of the host's hugetlb pages, or 0 for ordinary memory */
	int fd; /* the file behind RAM that other processes map, or -1 for private RAM */
};

/* Checks the sizes and lays out the regions. Allocates nothing. */
int memory_plan(struct memory *memory, const struct memory_config *config, struct error *error);

/*
 * Backs the planned regions, with a file that other processes can map if @shared. Huge pages are
 * reserved here, so no later fault can lack one.
 */
int memory_map(struct memory *memory, bool shared, struct error *error);

/*
 * The only way from a guest's address to a pointer. NULL unless all of
 * [address, address + length) is RAM within one region. The guest can change
 * the bytes at any moment: copy them, then check the copy.
 */
static inline void *memory_at(const struct memory *memory, uint64_t address, uint64_t length)
{
	for (unsigned int i = 0; i < memory->region_count; i++) {
		const struct memory_region *region = &memory->regions[i];
		/* An address below the region wraps to an offset beyond it. */
		uint64_t offset = address - region->address;

		if (offset < region->size && length <= region->size - offset)
			return region->host + offset;
	}
	return NULL;
}

#endif

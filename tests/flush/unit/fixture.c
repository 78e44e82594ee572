// SPDX-License-Identifier: GPL-2.0-only
#include "tests/flush/unit/fixture.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "vmm/base/memory.h"

static struct memory memory;
static uint32_t index_of_apic_id[(FIXTURE_VCPUS - 1) * ID_STRIDE + 1];

#define APIC_ID_LIMIT (sizeof(index_of_apic_id) / sizeof(index_of_apic_id[0]))

static void add_region(uint64_t address, uint64_t size)
{
	void *host = mmap(NULL, size, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (host == MAP_FAILED)
		abort();
	memory.regions[memory.region_count++] =
		(struct memory_region){ .address = address, .size = size, .host = host };
}

struct decode_limits fixture_limits(uint32_t features)
{
	if (!memory.region_count) {
		add_region(0, LOW_RAM_SIZE);
		add_region(HIGH_RAM_START, HIGH_RAM_SIZE);
		for (uint32_t id = 0; id < APIC_ID_LIMIT; id++)
			index_of_apic_id[id] = id % ID_STRIDE ? DECODE_NO_VCPU : id / ID_STRIDE;
	}
	return (struct decode_limits){
		.features = features,
		.memory = &memory,
		.index_of_apic_id = index_of_apic_id,
		.apic_id_limit = APIC_ID_LIMIT,
	};
}

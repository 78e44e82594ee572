// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/boot/handover.h"

#include <asm/e820.h>
#include <stddef.h>

#include "vmm/layout.h"
#include "vmm/memory.h"

#define MAP_ENTRIES	 (MEMORY_MAX_REGIONS + 2)
#define LOADER_UNDEFINED 0xff
#define PVH_MAGIC	 0x336ec578U

struct pvh_map_entry {
	uint64_t address;
	uint64_t size;
	uint32_t type;
	uint32_t reserved;
};

struct pvh_module {
	uint64_t address;
	uint64_t size;
	uint64_t cmdline;
	uint64_t reserved;
};

/* Version 1 of the start info, followed by what it points to. */
struct pvh_info {
	uint32_t magic;
	uint32_t version;
	uint32_t flags;
	uint32_t module_count;
	uint64_t modules_address;
	uint64_t cmdline_address;
	uint64_t rsdp_address;
	uint64_t map_address;
	uint32_t map_count;
	uint32_t reserved;

	struct pvh_module initrd;
	struct pvh_map_entry map[MAP_ENTRIES];
};

static uint8_t describe_memory(const struct memory *memory, struct boot_e820_entry *map)
{
	uint8_t count = 0;

	map[count++] = (struct boot_e820_entry){ 0, LAYOUT_LEGACY_START, E820_RAM };
	map[count++] =
		(struct boot_e820_entry){ LAYOUT_LEGACY_START,
					  LAYOUT_LEGACY_END - LAYOUT_LEGACY_START, E820_RESERVED };
	for (unsigned int i = 0; i < memory->region_count; i++) {
		const struct memory_region *region = &memory->regions[i];
		uint64_t skipped = i ? 0 : LAYOUT_LEGACY_END;

		map[count++] = (struct boot_e820_entry){ region->address + skipped,
							 region->size - skipped, E820_RAM };
	}
	return count;
}

static void write_boot_params(const struct boot *boot, const struct memory *memory)
{
	struct boot_params *params = memory_at(memory, LAYOUT_BOOT_INFO, sizeof(*params));

	params->hdr = boot->kernel.header;
	params->hdr.type_of_loader = LOADER_UNDEFINED;
	params->hdr.code32_start = boot->kernel.entry;
	params->hdr.cmd_line_ptr = LAYOUT_CMDLINE;
	params->hdr.ramdisk_image = (uint32_t)boot->initrd_address;
	params->hdr.ramdisk_size = (uint32_t)boot->initrd.size;
	params->acpi_rsdp_addr = LAYOUT_ACPI;
	params->e820_entries = describe_memory(memory, params->e820_table);
}

static void write_pvh_info(const struct boot *boot, const struct memory *memory)
{
	struct pvh_info *info = memory_at(memory, LAYOUT_BOOT_INFO, sizeof(*info));
	struct boot_e820_entry map[MAP_ENTRIES];

	*info = (struct pvh_info){
		.magic = PVH_MAGIC,
		.version = 1,
		.module_count = boot->initrd.size ? 1 : 0,
		.modules_address = LAYOUT_BOOT_INFO + offsetof(struct pvh_info, initrd),
		.cmdline_address = LAYOUT_CMDLINE,
		.rsdp_address = LAYOUT_ACPI,
		.map_address = LAYOUT_BOOT_INFO + offsetof(struct pvh_info, map),
		.map_count = describe_memory(memory, map),
		.initrd = { .address = boot->initrd_address, .size = boot->initrd.size },
	};
	for (uint32_t i = 0; i < info->map_count; i++)
		info->map[i] = (struct pvh_map_entry){ map[i].addr, map[i].size, map[i].type, 0 };
}

struct boot_entry handover_write(const struct boot *boot, const struct memory *memory)
{
	if (boot->kernel.is_bzimage) {
		write_boot_params(boot, memory);
		return (struct boot_entry){ .address = boot->kernel.entry,
					    .esi = LAYOUT_BOOT_INFO };
	}
	write_pvh_info(boot, memory);
	return (struct boot_entry){ .address = boot->kernel.entry, .ebx = LAYOUT_BOOT_INFO };
}

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/boot/boot.h"

#include <asm/e820.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/input.h"
#include "shared/lib/vm_config.h"
#include "vmm/base/layout.h"
#include "vmm/base/memory.h"

#define INITRD_ALIGNMENT (4 * KIB)
#define CMDLINE_ROOM	 (64 * KIB)

/* If Linux runs out of memory before it has a console, it hangs silently. So require enough. */
#define LINUX_WORKING_MEMORY  (32 * MIB)
#define LINUX_MEMORY_PER_VCPU (512 * KIB)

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

/* Version 1 of PVH's start info, followed by the module and the memory map that it points to. */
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

static int check_cmdline(const struct boot_files *boot, struct error *error)
{
	size_t length = strlen(boot->cmdline);
	size_t limit = boot->kernel.cmdline_limit;

	if (limit >= CMDLINE_ROOM)
		limit = CMDLINE_ROOM - 1;
	if (length > limit)
		return error_set(error, "the command line has %zu bytes, and this kernel takes %zu",
				 length, limit);
	return 0;
}

static uint64_t memory_needed(const struct boot_files *boot, uint32_t vcpu_count)
{
	uint64_t needed = boot->kernel.end + boot->initrd.size + INITRD_ALIGNMENT;

	/* Linux unpacks the initrd into a tmpfs, which may take only half of the free memory. */
	if (boot->kernel.is_linux)
		needed += LINUX_WORKING_MEMORY + vcpu_count * LINUX_MEMORY_PER_VCPU +
			  2 * boot->initrd.size;
	return size_round_up(needed, MIB);
}

/* The initrd goes as high as it can, out of the way of a kernel that moves itself. */
static int place_initrd(struct boot_files *boot, const struct memory *memory, uint32_t vcpu_count,
			struct error *error)
{
	const char *what = boot->initrd.size ? "this kernel and initrd need" : "this kernel needs";
	uint64_t needed = memory_needed(boot, vcpu_count);
	uint64_t span = size_round_up(boot->initrd.size, INITRD_ALIGNMENT);
	uint64_t top = memory->regions[0].size;

	if (memory->size < needed)
		return error_set(error, "%s of memory is too little: %s at least %" PRIu64 " MiB",
				 size_format(memory->size).text, what, needed / MIB);
	if (span && top > boot->kernel.initrd_limit)
		top = boot->kernel.initrd_limit & ~(INITRD_ALIGNMENT - 1);
	if (boot->kernel.end + span > top)
		return error_set(error, "%s %" PRIu64 " MiB of low memory, and there is %s", what,
				 size_round_up(boot->kernel.end + span, MIB) / MIB,
				 size_format(top).text);
	boot->initrd_address = span ? top - span : 0;
	return 0;
}

int boot_open(struct boot_files *boot, const struct vm_config *options, const struct memory *memory,
	      struct error *error)
{
	boot->cmdline = options->append;
	if (kernel_open(&boot->kernel, options->kernel, error))
		return -1;
	if (options->initrd && input_file_open(&boot->initrd, options->initrd, error))
		return error_prefix(error, "initrd %s", options->initrd);
	if (check_cmdline(boot, error))
		return -1;
	return place_initrd(boot, memory, options->vcpu_count, error);
}

static int load_kernel(const struct kernel_image *kernel, const struct memory *memory,
		       struct error *error)
{
	for (unsigned int i = 0; i < kernel->segment_count; i++) {
		const struct kernel_segment *segment = &kernel->segments[i];

		if (input_file_read(&kernel->file,
				    memory_at(memory, segment->address, segment->size),
				    segment->size, segment->offset, error))
			return error_prefix(error, "kernel %s", kernel->file.path);
	}
	close(kernel->file.fd);
	return 0;
}

static int load_initrd(const struct boot_files *boot, const struct memory *memory,
		       struct error *error)
{
	const struct input_file *initrd = &boot->initrd;

	if (input_file_read(initrd, memory_at(memory, boot->initrd_address, initrd->size),
			    initrd->size, 0, error))
		return error_prefix(error, "initrd %s", initrd->path);
	close(initrd->fd);
	return 0;
}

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

static void write_boot_params(const struct boot_files *boot, const struct memory *memory)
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

static void write_pvh_info(const struct boot_files *boot, const struct memory *memory)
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

int boot_load(const struct boot_files *boot, const struct memory *memory, struct boot_entry *entry,
	      struct error *error)
{
	size_t cmdline_size = strlen(boot->cmdline) + 1;

	if (load_kernel(&boot->kernel, memory, error) ||
	    (boot->initrd.size && load_initrd(boot, memory, error)))
		return -1;
	memcpy(memory_at(memory, LAYOUT_CMDLINE, cmdline_size), boot->cmdline, cmdline_size);
	if (boot->kernel.is_bzimage) {
		write_boot_params(boot, memory);
		*entry = (struct boot_entry){ .address = boot->kernel.entry,
					      .esi = LAYOUT_BOOT_INFO };
	} else {
		write_pvh_info(boot, memory);
		*entry = (struct boot_entry){ .address = boot->kernel.entry,
					      .ebx = LAYOUT_BOOT_INFO };
	}
	return 0;
}

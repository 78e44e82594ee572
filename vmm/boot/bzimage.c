// SPDX-License-Identifier: GPL-2.0-only
/* The header of a bzImage, as Linux's Documentation/arch/x86/boot.rst describes it. */
#include "vmm/boot/kernel.h"
#include "shared/lib/error.h"
#include "vmm/layout.h"

#define SECTOR_SIZE    512U
#define PARAGRAPH_SIZE 16U
/* The first with xloadflags, from Linux 3.8. */
#define OLDEST_PROTOCOL 0x20cU

int bzimage_parse(struct kernel *kernel, const struct boot_params *start, struct error *error)
{
	const struct setup_header *header = &start->hdr;
	uint64_t offset = ((header->setup_sects ? header->setup_sects : 4U) + 1) * SECTOR_SIZE;
	uint64_t size = (uint64_t)header->syssize * PARAGRAPH_SIZE;

	if (kernel->file.size < offset)
		return error_set(error, "it is truncated");
	if (header->version < OLDEST_PROTOCOL)
		return error_set(error, "its boot protocol, %u.%02u, is older than 2.12",
				 header->version >> 8, header->version & 0xffU);
	if (!(header->xloadflags & XLF_KERNEL_64))
		return error_set(error, "it is a 32-bit kernel");
	if (header->pref_address >= LAYOUT_HOLE_START || size > header->init_size)
		return error_set(error, "its header is damaged");

	/* The header rounds the size up. */
	if (size - (kernel->file.size - offset) < PARAGRAPH_SIZE)
		size = kernel->file.size - offset;

	kernel->segments[0] = (struct kernel_segment){ offset, size, header->pref_address };
	kernel->segment_count = 1;
	kernel->entry = (uint32_t)header->pref_address;
	kernel->end = header->pref_address + header->init_size;
	kernel->initrd_limit = header->xloadflags & XLF_CAN_BE_LOADED_ABOVE_4G ?
				       LAYOUT_HOLE_START :
				       (uint64_t)header->initrd_addr_max + 1;
	kernel->cmdline_limit = header->cmdline_size;
	kernel->is_linux = true;
	kernel->is_bzimage = true;
	kernel->header = *header;
	return 0;
}

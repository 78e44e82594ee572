/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Parses a kernel file, which its content must show to be a bzImage, or an ELF file with a PVH
 * entry point. For any other file, the error says what the file seems to be.
 */
#ifndef PVFLUSH_VMM_BOOT_KERNEL_H
#define PVFLUSH_VMM_BOOT_KERNEL_H

#include <asm/bootparam.h>
#include <stdbool.h>
#include <stdint.h>

#include "shared/lib/input.h"

#define KERNEL_MAX_SEGMENTS 16U

struct kernel_segment {
	uint64_t offset; /* in the file */
	uint64_t size;
	uint64_t address;
};

struct kernel_image {
	struct input_file file;
	struct kernel_segment segments[KERNEL_MAX_SEGMENTS];
	unsigned int segment_count;
	uint32_t entry;
	uint64_t end; /* the end of the memory that the kernel takes for itself */
	uint64_t initrd_limit; /* an initrd ends at or below this */
	uint32_t cmdline_limit; /* without the final NUL */
	bool is_linux;
	bool is_bzimage;
	struct setup_header header; /* of a bzImage */
};

/*
 * On success the file stays open. The segments lie within the file, and load between 1 MiB and
 * kernel->end, which is at most 3 GiB.
 */
int kernel_open(struct kernel_image *kernel, const char *path, struct error *error);

#endif

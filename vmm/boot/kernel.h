/* SPDX-License-Identifier: GPL-2.0-only */
/* A kernel file, known by its content: a bzImage, or an ELF file with a PVH entry point. */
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

struct kernel {
	struct input_file file;
	struct kernel_segment segments[KERNEL_MAX_SEGMENTS];
	unsigned int segment_count;
	uint32_t entry;
	uint64_t end; /* of the memory that it takes for itself */
	uint64_t initrd_limit; /* an initrd ends at or below this */
	uint32_t cmdline_limit; /* without the final NUL */
	bool is_linux;
	bool is_bzimage;
	struct setup_header header; /* of a bzImage */
};

/* The segments lie within the file, and between 1 MiB and kernel->end, which is below 4 GiB. */
int kernel_open(struct kernel *kernel, const char *path, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Places the kernel, the initrd and the command line in RAM, and tells the kernel where they are. */
#ifndef PVFLUSH_VMM_BOOT_BOOT_H
#define PVFLUSH_VMM_BOOT_BOOT_H

#include "shared/lib/input.h"
#include "vmm/boot/kernel.h"

struct memory;
struct vm_config;

struct boot_files {
	struct kernel_image kernel;
	struct input_file initrd; /* of size 0 if there is none */
	uint64_t initrd_address;
	const char *cmdline;
};

/* The address at which the first vCPU starts, and the registers that the boot protocol sets. */
struct boot_entry {
	uint32_t address;
	uint32_t ebx;
	uint32_t esi;
};

/* Opens the files, and checks that everything fits in @memory, which need not be mapped. */
int boot_open(struct boot_files *boot, const struct vm_config *options, const struct memory *memory,
	      struct error *error);

/* Fills @memory, and closes the files. */
int boot_load(const struct boot_files *boot, const struct memory *memory, struct boot_entry *entry,
	      struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * An x86-64 kernel as it was linked: its sections and its build id. The file is a bzImage, with any
 * compression that libarchive reads, or a vmlinux, or one of the kernel's modules. It may be stripped,
 * and it is not trusted: every section's bytes are known to lie within it.
 */
#ifndef TOOLS_FINGERPRINT_IMAGE_H
#define TOOLS_FINGERPRINT_IMAGE_H

#include <gelf.h>
#include <stdint.h>

#include "shared/lib/error.h"

/* The most that the kernel itself accepts, in bytes. */
#define BUILD_ID_MAX 20

struct section {
	const char *name;
	uint64_t address;
	uint64_t size;
	const uint8_t *bytes; /* NULL if the file holds none, as for .bss */
	size_t index; /* in the file's table of sections */
	bool is_code;
};

struct image {
	char build_id[2 * BUILD_ID_MAX + 1];
	struct section *sections;
	size_t section_count;
	/* Each has bytes. A module has only @text, and only once it is linked. */
	const struct section *text, *rodata;

	void *unpacked;
	uint8_t *linked;
	Elf *elf;
};

/* @file must outlive @image. Call image_free() even if this fails. */
int image_parse(struct image *image, void *file, size_t size, struct error *error);
/* The same for a module, which may be compressed. Its sections have no addresses yet: see module.h. */
int image_parse_module(struct image *image, const void *file, size_t size, struct error *error);
void image_free(struct image *image);

/* Each returns NULL if the image has no such thing. */
const struct section *image_section_named(const struct image *image, const char *name);
const struct section *image_section_at(const struct image *image, uint64_t address);
const uint8_t *image_bytes(const struct image *image, uint64_t address, uint64_t length);

/* For numbers in the kernel's tables, which need not be aligned. */
uint16_t load_u16(const uint8_t *bytes);
uint32_t load_u32(const uint8_t *bytes);
uint64_t load_u64(const uint8_t *bytes);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Describes a function's machine code as text that does not depend on where anything was linked.
 *
 * The text has every byte of every instruction, so registers, constants and the offsets of members
 * all count. Only padding is dropped, and each address is replaced by the name of what it points at:
 * FUNCTION, FUNCTION#INSTRUCTION, VARIABLE+OFFSET or a section. The text also has what the kernel may
 * patch in: each static branch with its key, and each alternative with its CPU feature and its code.
 *
 * The text leaves out the contents of data and strings, the exception table, and the code of the
 * functions that are called.
 */
#ifndef TOOLS_FINGERPRINT_CODE_H
#define TOOLS_FINGERPRINT_CODE_H

#include <stdio.h>

#include "tools/fingerprint/kallsyms.h"

/* A table whose entries each begin with the distance to an instruction that the kernel patches. */
struct patch_table {
	uint64_t address;
	const uint8_t *bytes;
	size_t size, entry_size;
};

struct code {
	/* The caller sets this for people to read the text: assembly in place of bytes. */
	bool as_assembly;

	const struct image *image;
	const struct kallsyms *kallsyms;
	struct patch_table static_branches, alternatives;
	/* The variables within .rodata: those that the kernel writes only while it boots. */
	uint64_t ro_after_init_start, ro_after_init_end;
	/* For each byte of .text, its instruction's place in its function; 0 until that is needed. */
	uint32_t *instruction_numbers;
};

/* @code borrows @image and @kallsyms. Call code_close() even if this fails. */
int code_open(struct code *code, const struct image *image, const struct kallsyms *kallsyms,
	      struct error *error);
void code_close(struct code *code);

/* @function must lie in .text. */
void code_describe(const struct code *code, const struct symbol *function, FILE *out);

#endif

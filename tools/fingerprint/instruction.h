/* SPDX-License-Identifier: GPL-2.0-only */
/* One x86-64 instruction, and the fields of it that can hold an address. Zydis does the decoding. */
#ifndef TOOLS_FINGERPRINT_INSTRUCTION_H
#define TOOLS_FINGERPRINT_INSTRUCTION_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#define INSTRUCTION_MAX 15

struct field {
	uint8_t offset, size;
	uint64_t value; /* for a relative field, the address that it leads to */
	bool is_address; /* if false, it may as well be a constant */
};

struct instruction {
	uint8_t length; /* in the image */
	bool is_padding; /* a NOP or an INT3 */
	/* A jump is always kept in its short form, since padding decides which form it has. */
	uint8_t bytes[INSTRUCTION_MAX];
	uint8_t byte_count;
	struct field fields[2];
	unsigned int field_count;
};

/* @available is at least 1. A byte that begins no instruction is taken by itself. */
void instruction_decode(struct instruction *instruction, uint64_t address, const uint8_t *bytes,
			size_t available);

/* Prints @bytes in hexadecimal, or as assembly, whose wording varies with Zydis's version. */
void instruction_print(const struct instruction *instruction, bool as_assembly, FILE *out);

#endif

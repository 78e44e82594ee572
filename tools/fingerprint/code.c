// SPDX-License-Identifier: GPL-2.0-only
#include "tools/fingerprint/code.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "shared/lib/strings.h"
#include "tools/fingerprint/instruction.h"

/* The kernel's struct jump_entry: the distances to the branch, to its target, and to its key. */
#define BRANCH_SIZE   16
#define BRANCH_TARGET 4
#define BRANCH_KEY    8

/*
 * Its struct alt_instr: the distances to the original and to the replacement, the CPU feature, and
 * last the two lengths. The feature takes two bytes in Linux 6.1, and four in 6.12.
 */
#define ALTERNATIVE_REPLACEMENT 4
#define ALTERNATIVE_FEATURE	8
static const size_t alternative_sizes[] = { 14, 12 };

/* Numbers below this are too common as constants to be taken for per-CPU addresses. */
#define LOWEST_PER_CPU_ADDRESS 4096

/* Naming addresses */

/* @function must lie in .text. */
static size_t function_length(const struct code *code, const struct symbol *function)
{
	const struct section *text = code->image->text;

	return MIN(kallsyms_end_of(code->kallsyms, function) - function->address,
		   text->size - (function->address - text->address));
}

/* The number of the instruction at @offset of @function, from 1 up. Padding is not counted. */
static uint32_t instruction_number(const struct code *code, const struct symbol *function,
				   size_t offset)
{
	size_t start = function->address - code->image->text->address;
	size_t length = function_length(code, function);
	uint32_t *numbers = code->instruction_numbers + start, number = 1;
	struct instruction instruction;

	if (numbers[offset])
		return numbers[offset];

	for (size_t done = 0; done < length; number += !instruction.is_padding) {
		instruction_decode(&instruction, 0, code->image->text->bytes + start + done,
				   length - done);
		for (size_t i = 0; i < instruction.length; i++)
			numbers[done++] = number;
	}
	return numbers[offset];
}

static bool holds_variables(const struct code *code, const struct section *section,
			    uint64_t address)
{
	if (section == code->image->rodata)
		return address >= code->ro_after_init_start && address < code->ro_after_init_end;
	return !strcmp(section->name, ".bss") || !strncmp(section->name, ".data", strlen(".data"));
}

static void print_name(const struct code *code, uint64_t address, FILE *out)
{
	const struct section *section = image_section_at(code->image, address);
	const struct symbol *symbol = kallsyms_symbol_at(code->kallsyms, address);
	bool has_symbol = section && symbol && symbol->address >= section->address;
	uint64_t offset = has_symbol ? address - symbol->address : 0;

	/* A stripped module has variables without a symbol. */
	if (has_symbol && symbol->size && offset >= symbol->size)
		has_symbol = false;

	if (has_symbol && section == code->image->text) {
		fprintf(out, " %s", symbol->name);
		if (offset)
			fprintf(out, "#%" PRIu32, instruction_number(code, symbol, offset));
	} else if (has_symbol && (!offset || holds_variables(code, section, address))) {
		/* GCC numbers all static variables of a file, as in "__already_done.12". */
		fprintf(out, " %.*s+%" PRIu64, (int)strcspn(symbol->name, "."), symbol->name,
			offset);
	} else if (section) {
		/* A string, or an entry of a table: the nearest symbol has nothing to do with it. */
		fprintf(out, " %s", section->name);
	} else {
		fprintf(out, " %#" PRIx64, address);
	}
}

/*
 * Whether a number that could be a constant is an address. Older kernels link their per-CPU variables
 * at 0, among the common constants. There a variable must begin exactly at the number, and a single
 * bit is taken for a flag. A wrong guess can make equal code differ, but hides no change.
 */
static bool is_address(const struct code *code, uint64_t number)
{
	const struct section *section = image_section_at(code->image, number);
	const struct symbol *symbol;

	if (!section || section->address)
		return section;
	symbol = kallsyms_symbol_at(code->kallsyms, number);
	return symbol && symbol->address == number && number >= LOWEST_PER_CPU_ADDRESS &&
	       !powerof2(number);
}

/* Instructions */

/* Prints the instruction with zeros for its addresses, and then their names. */
static void print_masked(const struct code *code, struct instruction *instruction, FILE *out)
{
	for (size_t i = 0; i < instruction->field_count; i++) {
		struct field *field = &instruction->fields[i];

		field->is_address = field->is_address || is_address(code, field->value);
		if (field->is_address)
			memset(instruction->bytes + field->offset, 0, field->size);
	}

	fputc('\t', out);
	instruction_print(instruction, code->as_assembly, out);
	for (size_t i = 0; i < instruction->field_count; i++)
		if (instruction->fields[i].is_address)
			print_name(code, instruction->fields[i].value, out);
	fputc('\n', out);
}

static void print_instructions(const struct code *code, uint64_t address, size_t length, FILE *out)
{
	const uint8_t *bytes = image_bytes(code->image, address, length);
	struct instruction instruction;

	for (size_t done = 0; bytes && done < length; done += instruction.length) {
		instruction_decode(&instruction, address + done, bytes + done, length - done);
		if (!instruction.is_padding)
			print_masked(code, &instruction, out);
	}
}

/* What the kernel patches in */

/* The address that a 32-bit distance at @offset of the table leads to. */
static uint64_t follow(const struct patch_table *table, size_t offset)
{
	return table->address + offset + (int32_t)load_u32(table->bytes + offset);
}

static void print_static_branch(const struct code *code, size_t entry, FILE *out)
{
	const struct patch_table *table = &code->static_branches;
	size_t key = entry + BRANCH_KEY;

	fputs("static branch", out);
	print_name(code, follow(table, entry), out);
	print_name(code, follow(table, entry + BRANCH_TARGET), out);
	/* The lowest bits of the key's address are flags, and show as a small offset. */
	print_name(code, table->address + key + load_u64(table->bytes + key), out);
	fputc('\n', out);
}

static void print_alternative(const struct code *code, size_t entry, FILE *out)
{
	const struct patch_table *table = &code->alternatives;
	const uint8_t *bytes = table->bytes + entry;

	fputs("alternative", out);
	print_name(code, follow(table, entry), out);
	for (size_t i = ALTERNATIVE_FEATURE; i < table->entry_size; i++)
		fprintf(out, " %02x", bytes[i]);
	fputc('\n', out);
	print_instructions(code, follow(table, entry + ALTERNATIVE_REPLACEMENT),
			   bytes[table->entry_size - 1], out);
}

void code_describe(const struct code *code, const struct symbol *function, FILE *out)
{
	const struct patch_table *branches = &code->static_branches;
	const struct patch_table *alternatives = &code->alternatives;
	size_t length = function_length(code, function);

	fprintf(out, "%s:\n", function->name);
	print_instructions(code, function->address, length, out);
	for (size_t entry = 0; entry < branches->size; entry += branches->entry_size)
		if (follow(branches, entry) - function->address < length)
			print_static_branch(code, entry, out);
	for (size_t entry = 0; entry < alternatives->size; entry += alternatives->entry_size)
		if (follow(alternatives, entry) - function->address < length)
			print_alternative(code, entry, out);
}

/* In a module the table is a section. A kernel without CONFIG_JUMP_LABEL has none. */
static int find_static_branches(struct code *code, struct error *error)
{
	const struct section *section = image_section_named(code->image, "__jump_table");
	uint64_t start = kallsyms_address_of(code->kallsyms, "__start___jump_table");
	uint64_t size = kallsyms_address_of(code->kallsyms, "__stop___jump_table") - start;
	const uint8_t *bytes;

	if (section) {
		start = section->address;
		size = section->size;
	}
	bytes = image_bytes(code->image, start, size);
	if (size && (!bytes || size % BRANCH_SIZE))
		return error_set(error,
				 "its static branches are damaged, or have an unknown layout");
	code->static_branches = (struct patch_table){ start, bytes, size, BRANCH_SIZE };
	return 0;
}

/* With a wrong entry size, most distances lead out of the image. */
static bool patches_only_the_image(const struct code *code, const struct patch_table *table)
{
	for (size_t entry = 0; entry < table->size; entry += table->entry_size)
		if (!image_bytes(code->image, follow(table, entry), 1))
			return false;
	return true;
}

static int find_alternatives(struct code *code, struct error *error)
{
	const struct section *section = image_section_named(code->image, ".altinstructions");

	/* Every kernel has some, but a module need not. */
	if (!section && code->image->linked)
		return 0;
	for (size_t i = 0; section && section->bytes && i < ARRAY_SIZE(alternative_sizes); i++) {
		size_t size = alternative_sizes[i];

		code->alternatives = (struct patch_table){ section->address, section->bytes,
							   section->size, size };
		if (section->size % size == 0 && patches_only_the_image(code, &code->alternatives))
			return 0;
	}
	return error_set(error, "its alternatives are damaged, or have an unknown layout");
}

int code_open(struct code *code, const struct image *image, const struct kallsyms *kallsyms,
	      struct error *error)
{
	code->image = image;
	code->kallsyms = kallsyms;
	code->ro_after_init_start = kallsyms_address_of(kallsyms, "__start_ro_after_init");
	code->ro_after_init_end = kallsyms_address_of(kallsyms, "__end_ro_after_init");
	code->instruction_numbers = checked(calloc(image->text->size + 1, sizeof(uint32_t)));
	return find_static_branches(code, error) ?: find_alternatives(code, error);
}

void code_close(struct code *code)
{
	free(code->instruction_numbers);
}

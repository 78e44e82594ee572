// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linux's scripts/kallsyms.c writes these tables into .rodata, one after another:
 *
 *   count    the number of symbols
 *   names    for each symbol a length, and that many bytes, each of which stands for a token
 *   markers  where every 256th name begins
 *   tokens   256 strings
 *   index    where each token begins
 *
 * Around them lie a 32-bit offset for each symbol, the base of those offsets, and the symbols' order
 * by name. Nothing in a stripped image points at any of this. So the tokens are found by their
 * content, and the count by searching back from there until names and markers agree with it.
 */
#include "tools/fingerprint/kallsyms.h"

#include <stdlib.h>
#include <string.h>

#include "shared/lib/strings.h"

#define TOKEN_COUNT	 256
#define INDEX_SIZE	 (TOKEN_COUNT * sizeof(uint16_t))
#define NAMES_PER_MARKER 256
#define ORDER_ENTRY_SIZE 3
/* The kernel's KSYM_NAME_LEN, with room for the letter that gives a symbol's type. */
#define NAME_SIZE 513

enum offsets_place {
	OFFSETS_FIRST, /* the offsets and their base come before the count */
	OFFSETS_LAST, /* they follow the index */
	OFFSETS_LAST_WITHOUT_BASE, /* likewise, but each offset counts from its own address */
};

static const struct layout {
	size_t alignment;
	bool order_follows_markers;
	enum offsets_place offsets;
} layouts[] = {
	{ 4, false, OFFSETS_LAST_WITHOUT_BASE }, /* as in Linux 7.3 */
	{ 8, false, OFFSETS_LAST }, /* as in 6.12 */
	{ 8, true, OFFSETS_FIRST }, /* as in 6.1 */
	{ 8, false, OFFSETS_FIRST }, /* as in its first point releases */
};

/* Each position counts from the start of .rodata. */
struct tables {
	const struct section *rodata;
	const struct layout *layout;
	size_t count_position, names, tokens, index;
	uint32_t count;
};

static size_t align_up(size_t value, size_t alignment)
{
	return (value + alignment - 1) / alignment * alignment;
}

static const char *token(const struct tables *tables, unsigned int number)
{
	const uint8_t *bytes = tables->rodata->bytes;

	return (const char *)bytes + tables->tokens +
	       load_u16(bytes + tables->index + number * sizeof(uint16_t));
}

/* Whether an index at @index describes 256 adjacent strings that have "0" at @zero. */
static bool try_index(struct tables *tables, size_t zero, size_t index)
{
	const uint8_t *bytes = tables->rodata->bytes;
	size_t before_zero, position;

	if (index + INDEX_SIZE > tables->rodata->size)
		return false;
	before_zero = load_u16(bytes + index + '0' * sizeof(uint16_t));
	if (before_zero > zero)
		return false;

	tables->index = index;
	tables->tokens = position = zero - before_zero;
	for (unsigned int i = 0; i < TOKEN_COUNT; i++) {
		if (position >= index ||
		    load_u16(bytes + index + i * sizeof(uint16_t)) != position - tables->tokens)
			return false;
		position += strnlen(token(tables, i), index - position) + 1;
	}
	return position <= index;
}

/* A character that occurs in any name is its own token, so the ten digits stand in a row. */
static bool find_tokens(struct tables *tables)
{
	static const char digits[] = { '0', 0, '1', 0, '2', 0, '3', 0, '4', 0,
				       '5', 0, '6', 0, '7', 0, '8', 0, '9', 0 };
	const char *start = (const char *)tables->rodata->bytes, *zero;
	size_t size = tables->rodata->size, from = 0;

	while ((zero = memmem(start + from, size - from, digits, sizeof(digits)))) {
		size_t end = zero - start;

		for (unsigned int i = '0'; i < TOKEN_COUNT && end < size; i++)
			end += strnlen(start + end, size - end) + 1;
		if (try_index(tables, zero - start, align_up(end, 4)) ||
		    try_index(tables, zero - start, align_up(end, 8)))
			return true;
		from = zero - start + sizeof(digits);
	}
	return false;
}

/* Moves @position past a name's length, which takes a second byte from 128 on. */
static size_t take_length(const uint8_t *bytes, size_t *position)
{
	size_t length = bytes[(*position)++];

	return length < 0x80 ? length : (length & 0x7f) | (size_t)bytes[(*position)++] << 7;
}

/* Whether @tables->count names, and their markers, exactly fill the room before the tokens. */
static bool names_fit(const struct tables *tables)
{
	const uint8_t *bytes = tables->rodata->bytes;
	size_t alignment = tables->layout->alignment, position = tables->names, markers;
	size_t marker_count = align_up(tables->count, NAMES_PER_MARKER) / NAMES_PER_MARKER;
	size_t after_names = align_up(marker_count * sizeof(uint32_t), alignment);

	if (tables->layout->order_follows_markers)
		after_names += align_up((size_t)tables->count * ORDER_ENTRY_SIZE, alignment);
	if (!tables->count || tables->names + after_names > tables->tokens)
		return false;

	markers = tables->tokens - after_names;
	for (size_t i = 0; i < tables->count; i++) {
		const uint8_t *marker = bytes + markers + i / NAMES_PER_MARKER * sizeof(uint32_t);
		size_t length;

		if (i % NAMES_PER_MARKER == 0 && load_u32(marker) != position - tables->names)
			return false;
		length = take_length(bytes, &position);
		position += length;
		if (!length || position > markers)
			return false;
	}
	return align_up(position, alignment) == markers;
}

static bool find_names(struct tables *tables)
{
	size_t alignment = tables->layout->alignment;

	for (tables->names = tables->tokens; tables->names >= alignment;
	     tables->names -= alignment) {
		tables->count_position = tables->names - alignment;
		tables->count = load_u32(tables->rodata->bytes + tables->count_position);
		if (names_fit(tables))
			return true;
	}
	return false;
}

/* Returns the name at @position, and moves past it. A name that is too long is cut short. */
static char *take_name(const struct tables *tables, size_t *position)
{
	const uint8_t *bytes = tables->rodata->bytes;
	char name[NAME_SIZE + 1] = "", *end = name;

	for (size_t left = take_length(bytes, position); left; left--)
		for (const char *next = token(tables, bytes[(*position)++]);
		     *next && end < name + NAME_SIZE; next++)
			*end++ = *next;
	/* The first letter is the symbol's type. */
	return checked(strdup(name + 1));
}

static bool read_addresses(const struct tables *tables, const struct image *image,
			   struct symbol *symbols)
{
	const struct layout *layout = tables->layout;
	size_t size = align_up(tables->count * sizeof(uint32_t), layout->alignment);
	size_t base_size = layout->offsets == OFFSETS_LAST_WITHOUT_BASE ? 0 : sizeof(uint64_t);
	uint64_t start = tables->rodata->address + tables->index + INDEX_SIZE;
	const uint8_t *offsets;
	bool absolute_percpu;

	if (layout->offsets == OFFSETS_FIRST)
		start = tables->rodata->address + tables->count_position - base_size - size;
	offsets = image_bytes(image, start, size + base_size);
	if (!offsets)
		return false;

	/* With CONFIG_KALLSYMS_ABSOLUTE_PERCPU, only per-CPU symbols have offsets from 0 up. */
	absolute_percpu = (int32_t)load_u32(offsets + (tables->count - 1) * sizeof(uint32_t)) < 0;
	for (size_t i = 0; i < tables->count; i++) {
		int64_t offset = (int32_t)load_u32(offsets + i * sizeof(uint32_t));

		if (!base_size)
			symbols[i].address = start + i * sizeof(uint32_t) + offset;
		else if (!absolute_percpu)
			symbols[i].address = load_u64(offsets + size) + offset;
		else if (offset < 0)
			symbols[i].address = load_u64(offsets + size) - 1 - offset;
		else
			symbols[i].address = offset;
		if (i && symbols[i].address < symbols[i - 1].address)
			return false;
	}
	return true;
}

static bool read_symbols(struct kallsyms *kallsyms, const struct tables *tables,
			 const struct image *image)
{
	size_t position = tables->names;

	kallsyms->symbols = checked(calloc(tables->count, sizeof(*kallsyms->symbols)));
	if (!read_addresses(tables, image, kallsyms->symbols))
		return false;
	while (kallsyms->count < tables->count)
		kallsyms->symbols[kallsyms->count++].name = take_name(tables, &position);
	/* A layout that merely resembles the right one would put every symbol elsewhere. */
	return kallsyms_address_of(kallsyms, "_stext") == image->text->address;
}

int kallsyms_read(struct kallsyms *kallsyms, const struct image *image, struct error *error)
{
	struct tables tables = { .rodata = image->rodata };

	*kallsyms = (struct kallsyms){ 0 };
	if (!find_tokens(&tables))
		return error_set(error,
				 "it has no kallsyms tables; a kernel needs CONFIG_KALLSYMS");

	for (size_t i = 0; i < ARRAY_SIZE(layouts); i++) {
		tables.layout = &layouts[i];
		if (find_names(&tables) && read_symbols(kallsyms, &tables, image))
			return 0;
		kallsyms_free(kallsyms);
	}
	return error_set(error, "its kallsyms tables are damaged, or have an unknown layout");
}

void kallsyms_free(struct kallsyms *kallsyms)
{
	for (size_t i = 0; i < kallsyms->count; i++)
		free(kallsyms->symbols[i].name);
	free(kallsyms->symbols);
	*kallsyms = (struct kallsyms){ 0 };
}

uint64_t kallsyms_address_of(const struct kallsyms *kallsyms, const char *name)
{
	for (size_t i = 0; i < kallsyms->count; i++)
		if (!strcmp(kallsyms->symbols[i].name, name))
			return kallsyms->symbols[i].address;
	return 0;
}

/* The number of symbols at or below @address. */
static size_t count_up_to(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t low = 0, high = kallsyms->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (kallsyms->symbols[middle].address <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

const struct symbol *kallsyms_symbol_at(const struct kallsyms *kallsyms, uint64_t address)
{
	size_t count = count_up_to(kallsyms, address);
	const struct symbol *symbol;

	if (!count)
		return NULL;
	symbol = &kallsyms->symbols[count - 1];
	while (symbol > kallsyms->symbols && symbol[-1].address == symbol->address)
		symbol--;
	return symbol;
}

uint64_t kallsyms_end_of(const struct kallsyms *kallsyms, const struct symbol *symbol)
{
	size_t next = count_up_to(kallsyms, symbol->address);

	return next < kallsyms->count ? kallsyms->symbols[next].address : UINT64_MAX;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "tools/fingerprint/module.h"

#include <stdlib.h>
#include <string.h>

#include "shared/lib/strings.h"

/* As in the kernel, a sign-extended 32-bit field reaches every address. */
#define BASE_ADDRESS   0xffffffff80000000ULL
#define LINKED_MAX_MIB 256U
/* Code may refer to a member of an imported variable, whose size the module does not tell. */
#define IMPORT_SIZE 0x10000U
/* Keeps the end of a section from being taken for the start of the next. */
#define SECTION_GAP 64U

struct linker {
	struct image *image;
	/* The sections as the file has them. Those of @image are being replaced. */
	struct section *parts;
	size_t part_count;
	uint64_t *symbol_addresses;
	size_t symbol_count;
};

static bool holds_functions(const struct section *part)
{
	return part->is_code && !text_matches(part->name, ".altinstr_*");
}

/* Copies @part to the end of @section, which lies in the linked module. */
static void append_part(struct image *image, struct section *section, struct section *part)
{
	part->address = section->address + section->size;
	section->size += part->size;
	if (part->bytes)
		memcpy(image->linked + (part->address - BASE_ADDRESS), part->bytes, part->size);
}

static struct section *begin_section(struct image *image, const char *name)
{
	struct section *section = &image->sections[image->section_count];
	uint64_t address = BASE_ADDRESS;

	if (image->section_count++)
		address = section[-1].address + section[-1].size + SECTION_GAP;
	*section = (struct section){ .name = name,
				     .address = address,
				     .bytes = image->linked + (address - BASE_ADDRESS) };
	return section;
}

static int lay_out(struct linker *linker, struct error *error)
{
	struct image *image = linker->image;
	struct section *parts = linker->parts, *text;
	uint64_t size = SECTION_GAP;

	for (size_t i = 0; i < linker->part_count; i++) {
		size += parts[i].size + SECTION_GAP;
		if ((size | parts[i].size) >= LINKED_MAX_MIB << 20)
			return error_set(error, "it claims to need over %u MiB", LINKED_MAX_MIB);
	}
	image->linked = checked(calloc(size, 1));

	image->text = text = begin_section(image, ".text");
	for (size_t i = 0; i < linker->part_count; i++)
		if (holds_functions(&parts[i]))
			append_part(image, text, &parts[i]);
	for (size_t i = 0; i < linker->part_count; i++)
		if (!holds_functions(&parts[i]))
			append_part(image, begin_section(image, parts[i].name), &parts[i]);
	return 0;
}

/* NULL for a section that is not loaded, such as one with debugging information. */
static const struct section *part_with_index(const struct linker *linker, size_t index)
{
	for (size_t i = 0; i < linker->part_count; i++)
		if (linker->parts[i].index == index)
			return &linker->parts[i];
	return NULL;
}

/* The next section of that type after @previous, which may be NULL. */
static Elf_Scn *next_section(Elf *elf, Elf_Scn *previous, GElf_Word type, GElf_Shdr *header)
{
	while ((previous = elf_nextscn(elf, previous)))
		if (gelf_getshdr(previous, header) && header->sh_type == type)
			break;
	return previous;
}

static int compare_addresses(const void *first, const void *second)
{
	const struct symbol *a = first, *b = second;

	return (a->address > b->address) - (a->address < b->address) ?: strcmp(a->name, b->name);
}

static int place_symbols(struct linker *linker, struct kallsyms *kallsyms, struct error *error)
{
	struct section *imports = begin_section(linker->image, ".data.imported");
	Elf *elf = linker->image->elf;
	GElf_Shdr header = { 0 };
	Elf_Data *table = elf_getdata(next_section(elf, NULL, SHT_SYMTAB, &header), NULL);
	GElf_Sym symbol;

	imports->bytes = NULL;
	if (!table)
		return error_set(error, "its table of symbols is missing or damaged");
	linker->symbol_count = table->d_size / sizeof(Elf64_Sym);
	linker->symbol_addresses = checked(calloc(linker->symbol_count + 1, sizeof(uint64_t)));
	kallsyms->symbols = checked(calloc(linker->symbol_count + 1, sizeof(struct symbol)));

	for (size_t i = 1; i < linker->symbol_count && gelf_getsym(table, (int)i, &symbol); i++) {
		const struct section *part = part_with_index(linker, symbol.st_shndx);
		const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
		uint64_t address = (part ? part->address : 0) + symbol.st_value;
		bool is_variable = GELF_ST_TYPE(symbol.st_info) == STT_OBJECT;

		if (symbol.st_shndx == SHN_UNDEF) {
			address = imports->address + imports->size;
			imports->size += IMPORT_SIZE;
		}
		linker->symbol_addresses[i] = address;
		/* A name that begins with a dot is one of the assembler's numbered labels. */
		if (address >= BASE_ADDRESS && name && *name && *name != '.')
			kallsyms->symbols[kallsyms->count++] =
				(struct symbol){ address, checked(strdup(name)),
						 is_variable ? symbol.st_size : 0 };
	}
	qsort(kallsyms->symbols, kallsyms->count, sizeof(struct symbol), compare_addresses);
	return 0;
}

/* The kinds of relocation that the kernel's loader takes. */
static const struct relocation_kind {
	uint8_t size;
	bool is_relative;
} relocation_kinds[R_X86_64_NUM] = {
	[R_X86_64_64] = { 8, false },  [R_X86_64_32] = { 4, false },
	[R_X86_64_32S] = { 4, false }, [R_X86_64_PC64] = { 8, true },
	[R_X86_64_PC32] = { 4, true }, [R_X86_64_PLT32] = { 4, true },
};

static int relocate(const struct linker *linker, const struct section *part, const GElf_Rela *entry,
		    struct error *error)
{
	size_t type = GELF_R_TYPE(entry->r_info), symbol = GELF_R_SYM(entry->r_info);
	const struct relocation_kind *kind = &relocation_kinds[type < R_X86_64_NUM ? type : 0];
	uint64_t place = part->address + entry->r_offset, value;

	if (type == R_X86_64_NONE)
		return 0;
	if (!kind->size || symbol >= linker->symbol_count || entry->r_offset > part->size ||
	    kind->size > part->size - entry->r_offset)
		return error_set(error, "a relocation of %s is damaged, or of an unknown kind",
				 part->name);

	value = linker->symbol_addresses[symbol] + entry->r_addend -
		(kind->is_relative ? place : 0);
	memcpy(linker->image->linked + (place - BASE_ADDRESS), &value, kind->size);
	return 0;
}

static int relocate_all(const struct linker *linker, struct error *error)
{
	Elf_Scn *section = NULL;
	GElf_Shdr header;
	GElf_Rela entry;

	while ((section = next_section(linker->image->elf, section, SHT_RELA, &header))) {
		const struct section *part = part_with_index(linker, header.sh_info);
		Elf_Data *table = part ? elf_getdata(section, NULL) : NULL;

		if (part && !table)
			return error_set(error, "the relocations of %s are damaged", part->name);
		for (int i = 0; table && gelf_getrela(table, i, &entry); i++)
			if (relocate(linker, part, &entry, error))
				return -1;
	}
	return 0;
}

int module_link(struct image *image, struct kallsyms *kallsyms, struct error *error)
{
	struct linker linker = { .image = image,
				 .parts = image->sections,
				 .part_count = image->section_count };
	int result;

	/* The two more are .text and the imports. */
	image->sections = checked(calloc(linker.part_count + 2, sizeof(*image->sections)));
	image->section_count = 0;
	*kallsyms = (struct kallsyms){ 0 };

	result = lay_out(&linker, error);
	result = result ?: place_symbols(&linker, kallsyms, error);
	result = result ?: relocate_all(&linker, error);
	free(linker.symbol_addresses);
	free(linker.parts);
	return result;
}

const char *module_name(const struct image *image)
{
	const struct section *info = image_section_named(image, ".modinfo");

	/* The gap that follows each section ends its last string. */
	for (size_t next = 0; info && next < info->size;) {
		const char *field = (const char *)info->bytes + next;

		if (text_matches(field, "name=+([a-z0-9_])"))
			return field + strlen("name=");
		next += strlen(field) + 1;
	}
	return NULL;
}

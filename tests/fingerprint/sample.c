// SPDX-License-Identifier: GPL-2.0-only
#include "tests/fingerprint/sample.h"

#include <archive.h>
#include <archive_entry.h>
#include <asm/bootparam.h>
#include <criterion/criterion.h>
#include <elf.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/strings.h"

/* A byte's address is BASE plus its offset in the file. */
#define BASE 0xffffffff81000000
/* More than one marker's worth. */
#define FILLER_SYMBOLS 300
/* Its length takes two bytes. */
#define LONG_NAME_LENGTH 200

struct writer {
	struct recipe recipe;
	uint8_t bytes[16384];
	size_t size;
	struct strings names;
	uint64_t addresses[FILLER_SYMBOLS + 32];
	Elf64_Shdr sections[8];
	size_t section_count;
	/* Where things lie in the file. */
	size_t callees[2], variables[2], string, subject, branch, alternative, replacement;
};

static const char section_names[] =
	"\0.text\0.data\0.rodata\0.altinstructions\0.altinstr_replacement\0.notes";

static size_t put(struct writer *writer, const void *bytes, size_t size)
{
	cr_assert_leq(writer->size + size, sizeof(writer->bytes));
	memcpy(writer->bytes + writer->size, bytes, size);
	writer->size += size;
	return writer->size - size;
}

#define PUT(writer, ...) put(writer, (uint8_t[]){ __VA_ARGS__ }, sizeof((uint8_t[]){ __VA_ARGS__ }))

static void put_number(struct writer *writer, uint64_t number, size_t size)
{
	put(writer, &number, size);
}

/* As a call or an operand has it: from the end of the field. */
static void put_relative(struct writer *writer, size_t target)
{
	put_number(writer, target - (writer->size + 4), 4);
}

static void align(struct writer *writer, size_t alignment)
{
	writer->size += -writer->size % alignment;
}

static size_t label(struct writer *writer, const char *name)
{
	writer->addresses[writer->names.count] = BASE + writer->size;
	strings_addf(&writer->names, "t%s", name);
	return writer->size;
}

static void begin_section(struct writer *writer, const char *name, uint32_t type)
{
	const char *stored = memmem(section_names, sizeof(section_names), name, strlen(name) + 1);

	align(writer, 8);
	writer->sections[++writer->section_count] = (Elf64_Shdr){
		.sh_name = stored - section_names,
		.sh_type = type,
		.sh_flags = type == SHT_STRTAB ? 0 : SHF_ALLOC,
		.sh_addr = BASE + writer->size,
		.sh_offset = writer->size,
	};
}

static void end_section(struct writer *writer)
{
	Elf64_Shdr *section = &writer->sections[writer->section_count];

	section->sh_size = writer->size - section->sh_offset;
}

static void write_data(struct writer *writer)
{
	begin_section(writer, ".data", SHT_PROGBITS);
	label(writer, "_sdata");
	writer->size += 8 + 8 * writer->recipe.shift;
	writer->variables[0] = label(writer, writer->recipe.shift ? "counter.7" : "counter.3");
	writer->size += 16;
	writer->variables[1] = label(writer, "limit");
	writer->size += 16;
	end_section(writer);
}

static void write_subject(struct writer *writer)
{
	const struct recipe *recipe = &writer->recipe;
	size_t loop, cold = label(writer, "subject.cold");

	PUT(writer, 0xb8, recipe->cold_constant, 0, 0, 0, 0xc3); /* mov $cold_constant, %eax; ret */

	writer->subject = label(writer, "subject");
	PUT(writer, 0x8b, 0x47, recipe->member); /* mov member(%rdi), %eax */
	writer->branch = PUT(writer, 0x66, 0x90); /* nop */
	writer->alternative =
		PUT(writer, 0xb9, recipe->constant, 0, 0, 0); /* mov $constant, %ecx */
	loop = recipe->other_loop_start ? writer->subject : writer->alternative;
	for (unsigned int i = 0; i < recipe->padding; i++)
		PUT(writer, 0x90);

	PUT(writer, 0x48, 0x8b, 0x15); /* mov variable+variable_member(%rip), %rdx */
	put_relative(writer, writer->variables[recipe->other_variable] + recipe->variable_member);
	writer->string = PUT(writer, 0x48, 0xc7, 0xc6, 0, 0, 0, 0) + 3; /* mov $string, %rsi */
	PUT(writer, 0xe8); /* call callee */
	put_relative(writer, writer->callees[recipe->other_callee]);
	PUT(writer, 0x0f, 0x85); /* jne subject.cold */
	put_relative(writer, cold);
	if (writer->size - loop < 126) {
		PUT(writer, 0xeb, (uint8_t)(loop - (writer->size + 2))); /* jmp loop */
	} else {
		PUT(writer, 0xe9);
		put_relative(writer, loop);
	}
}

static void write_text(struct writer *writer)
{
	char long_name[LONG_NAME_LENGTH + 1] = "";

	begin_section(writer, ".text", SHT_PROGBITS);
	label(writer, "_stext");
	for (unsigned int i = 0; i < FILLER_SYMBOLS; i++) {
		label(writer, i ? "filler" : memset(long_name, 'n', LONG_NAME_LENGTH));
		PUT(writer, 0xc3);
	}
	writer->size += writer->recipe.shift;
	writer->callees[0] = label(writer, "subject_unlisted");
	PUT(writer, 0xb8, writer->recipe.unlisted_constant, 0, 0, 0, 0xc3);
	writer->callees[1] = label(writer, "other_callee");
	PUT(writer, 0xc3);
	if (!writer->recipe.helper_is_inlined)
		label(writer, "helper_function.isra.0");
	PUT(writer, 0xc3);
	write_subject(writer);
	for (unsigned int i = 0; i < writer->recipe.shift; i++)
		PUT(writer, 0xcc);
	end_section(writer);
}

static bool is_like_6_1(const struct writer *writer)
{
	return writer->recipe.layout == LIKE_6_1_0 || writer->recipe.layout == LIKE_6_1;
}

static void write_alternative(struct writer *writer)
{
	begin_section(writer, ".altinstr_replacement", SHT_PROGBITS);
	writer->replacement = PUT(writer, 0xb9, writer->recipe.replacement_constant, 0, 0, 0);
	end_section(writer);

	begin_section(writer, ".altinstructions", SHT_PROGBITS);
	put_number(writer, writer->alternative - writer->size, 4);
	put_number(writer, writer->replacement - writer->size, 4);
	put_number(writer, writer->recipe.feature, is_like_6_1(writer) ? 2 : 4);
	PUT(writer, 5, 5);
	end_section(writer);
}

static void write_offsets(struct writer *writer, size_t alignment)
{
	for (size_t i = 0; i < writer->names.count; i++) {
		uint64_t offset = writer->addresses[i] - BASE;

		if (writer->recipe.layout == LIKE_7_3)
			offset -= writer->size;
		else if (writer->recipe.layout != LIKE_6_18)
			offset = -1 - offset;
		put_number(writer, offset, 4);
	}
	align(writer, alignment);
	if (writer->recipe.layout != LIKE_7_3)
		put_number(writer, BASE, 8);
}

/* Token 1 is "sub". Every other token is the character of its number. */
static void write_names(struct writer *writer, size_t alignment)
{
	size_t start = writer->size;
	uint32_t markers[2];

	for (size_t i = 0; i < writer->names.count; i++) {
		const char *name = writer->names.items[i];
		bool has_token = !strncmp(name, "tsub", 4);
		size_t length = strlen(name) - (has_token ? 2 : 0);

		if (i % 256 == 0)
			markers[i / 256] = writer->size - start;
		if (length < 128)
			PUT(writer, length);
		else
			PUT(writer, length | 128, length >> 7);
		if (has_token)
			PUT(writer, 't', 1);
		name += has_token ? 4 : 0;
		put(writer, name, strlen(name));
	}
	align(writer, alignment);
	put(writer, markers, sizeof(markers));
}

static void write_tokens(struct writer *writer, size_t alignment)
{
	size_t start = writer->size;
	uint16_t index[256];

	for (unsigned int i = 0; i < ARRAY_SIZE(index); i++)
		index[i] = (i > 1 ? PUT(writer, i, 0) : put(writer, "sub", 4)) - start;
	align(writer, alignment);
	put(writer, index, sizeof(index));
}

static void write_kallsyms(struct writer *writer)
{
	size_t alignment = writer->recipe.layout == LIKE_7_3 ? 4 : 8;
	bool offsets_first = is_like_6_1(writer);

	align(writer, alignment);
	if (offsets_first)
		write_offsets(writer, alignment);
	put_number(writer, writer->names.count, alignment);
	write_names(writer, alignment);
	writer->size += writer->recipe.layout == LIKE_6_1 ? 3 * writer->names.count : 0;
	align(writer, alignment);
	write_tokens(writer, alignment);
	if (!offsets_first)
		write_offsets(writer, alignment);
}

static void write_rodata(struct writer *writer)
{
	/* A decoy for the search for the tokens. */
	static const char digits[] = "0\0001\0002\0003\0004\0005\0006\0007\0008\0009";
	static const char banner[] = "Linux version 1.2.3 #1\n";
	uint32_t string;

	begin_section(writer, ".rodata", SHT_PROGBITS);
	label(writer, "linux_banner");
	put(writer, banner, sizeof(banner));
	writer->size += writer->recipe.shift;
	string = (uint32_t)(BASE + put(writer, digits, sizeof(digits)));
	memcpy(writer->bytes + writer->string, &string, sizeof(string));

	align(writer, 8);
	label(writer, "__start___jump_table");
	put_number(writer, writer->branch - writer->size, 4);
	put_number(writer, writer->subject - writer->size, 4);
	put_number(writer, writer->variables[writer->recipe.other_key] - writer->size, 8);
	label(writer, "__stop___jump_table");

	write_kallsyms(writer);
	end_section(writer);
}

static void write_build_id(struct writer *writer)
{
	begin_section(writer, ".notes", SHT_NOTE);
	put(writer, &(Elf64_Nhdr){ 4, 20, NT_GNU_BUILD_ID }, sizeof(Elf64_Nhdr));
	put(writer, "GNU", 4);
	for (uint8_t i = 0; i < 20; i++)
		PUT(writer, i);
	end_section(writer);
}

static void write_headers(struct writer *writer)
{
	Elf64_Ehdr header = {
		.e_ident = { 0x7f, 'E', 'L', 'F', ELFCLASS64, ELFDATA2LSB, EV_CURRENT },
		.e_type = ET_EXEC,
		.e_machine = EM_X86_64,
		.e_version = EV_CURRENT,
		.e_ehsize = sizeof(Elf64_Ehdr),
		.e_shentsize = sizeof(Elf64_Shdr),
	};

	begin_section(writer, "", SHT_STRTAB);
	put(writer, section_names, sizeof(section_names));
	end_section(writer);

	align(writer, 8);
	header.e_shstrndx = writer->section_count;
	header.e_shnum = writer->section_count + 1;
	header.e_shoff = put(writer, writer->sections, header.e_shnum * sizeof(Elf64_Shdr));
	memcpy(writer->bytes, &header, sizeof(header));
}

struct sample sample_copy(const void *bytes, size_t size)
{
	return (struct sample){ memcpy(checked(malloc(size)), bytes, size), size };
}

struct sample sample_vmlinux(struct recipe recipe)
{
	struct writer writer = { .recipe = recipe, .size = sizeof(Elf64_Ehdr) };

	write_data(&writer);
	write_text(&writer);
	write_alternative(&writer);
	write_rodata(&writer);
	write_build_id(&writer);
	write_headers(&writer);
	strings_free(&writer.names);
	return sample_copy(writer.bytes, writer.size);
}

static size_t compress(struct sample input, const char *compression, uint8_t *output, size_t room)
{
	struct archive_entry *entry = archive_entry_new();
	struct archive *archive = archive_write_new();
	size_t size;

	archive_entry_set_filetype(entry, AE_IFREG);
	cr_assert_eq(archive_write_add_filter_by_name(archive, compression), ARCHIVE_OK);
	archive_write_set_format_raw(archive);
	archive_write_open_memory(archive, output, room, &size);
	archive_write_header(archive, entry);
	archive_write_data(archive, input.bytes, input.size);
	cr_assert_eq(archive_write_free(archive), ARCHIVE_OK);
	archive_entry_free(entry);
	return size;
}

struct sample sample_bzimage(struct sample vmlinux, const char *compression)
{
	struct boot_params setup = { .hdr = { .setup_sects = sizeof(setup) / 512 - 1 } };
	struct writer writer = { .size = sizeof(setup) };

	writer.size += compress(vmlinux, compression, writer.bytes + writer.size,
				sizeof(writer.bytes) - writer.size);
	if (strcmp(compression, "gzip") != 0)
		put_number(&writer, vmlinux.size, 4);
	memcpy(&setup.hdr.header, "HdrS", 4);
	setup.hdr.payload_length = writer.size - sizeof(setup);
	memcpy(writer.bytes, &setup, sizeof(setup));
	return sample_copy(writer.bytes, writer.size);
}

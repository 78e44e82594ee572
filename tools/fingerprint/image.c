// SPDX-License-Identifier: GPL-2.0-only
#include "tools/fingerprint/image.h"

#include <archive.h>
#include <asm/bootparam.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/strings.h"

#define SECTOR_SIZE 512U
/* Debian's kernels unpack to about 64 MiB. */
#define UNPACKED_MAX_MIB 1024U
/* With its debugging information, kvm.ko has about 30 MiB. */
#define UNPACKED_MODULE_MAX_MIB 256U

uint16_t load_u16(const uint8_t *bytes)
{
	return bytes[0] | bytes[1] << 8;
}

uint32_t load_u32(const uint8_t *bytes)
{
	return load_u16(bytes) | (uint32_t)load_u16(bytes + 2) << 16;
}

uint64_t load_u64(const uint8_t *bytes)
{
	return load_u32(bytes) | (uint64_t)load_u32(bytes + 4) << 32;
}

/* Fills image->unpacked. @size comes as the most that may be unpacked, and is set to what was. */
static int decompress(struct image *image, const uint8_t *stream, size_t length, size_t *size,
		      struct error *error)
{
	struct archive *archive = checked(archive_read_new());
	struct archive_entry *entry;
	la_ssize_t done = -1;
	int result = 0;
	char excess;

	image->unpacked = checked(malloc(*size));
	archive_read_support_filter_all(archive);
	archive_read_support_format_raw(archive);
	if (!archive_read_open_memory(archive, stream, length) &&
	    !archive_read_next_header(archive, &entry))
		done = archive_read_data(archive, image->unpacked, *size);
	/* The second read reaches the stream's end, where its checksum is verified. */
	if (done < 0 || archive_read_data(archive, &excess, 1))
		result = error_set(error, "its compressed code is damaged: %s",
				   archive_error_string(archive) ?: "the size is wrong");
	*size = done;
	archive_read_free(archive);
	return result;
}

/* Linux's Documentation/arch/x86/boot.rst describes the header. Updates @size to the vmlinux's. */
static int unpack_bzimage(struct image *image, const uint8_t *file, size_t *size,
			  struct error *error)
{
	const struct setup_header *header = &((const struct boot_params *)file)->hdr;
	uint64_t start = (header->setup_sects + 1ULL) * SECTOR_SIZE + header->payload_offset;
	size_t length = header->payload_length, claimed;

	if (length < sizeof(uint32_t))
		return error_set(error, "its header names no compressed kernel");
	if (start + length > *size)
		return error_set(error, "it is truncated");

	/* The payload ends with the unpacked size, which only gzip counts as part of its stream. */
	*size = load_u32(file + start + length - sizeof(uint32_t));
	if (memcmp(file + start, "\x1f\x8b", 2) != 0)
		length -= sizeof(uint32_t);
	if (!*size || *size > UNPACKED_MAX_MIB << 20)
		return error_set(error, "it claims to unpack to %zu bytes; the limit is %u MiB",
				 *size, UNPACKED_MAX_MIB);

	claimed = *size;
	if (decompress(image, file + start, length, size, error))
		return -1;
	return *size == claimed ?
		       0 :
		       error_set(error, "its compressed code is damaged: the size is wrong");
}

static void read_build_id(struct image *image, Elf_Data *notes)
{
	size_t next = 0, name, value;
	GElf_Nhdr note;

	while ((next = gelf_getnote(notes, next, &note, &name, &value))) {
		const uint8_t *bytes = notes->d_buf;

		if (note.n_type != NT_GNU_BUILD_ID || note.n_namesz != sizeof(ELF_NOTE_GNU) ||
		    memcmp(bytes + name, ELF_NOTE_GNU, note.n_namesz) != 0 ||
		    note.n_descsz > BUILD_ID_MAX)
			continue;
		for (size_t i = 0; i < note.n_descsz; i++)
			sprintf(image->build_id + 2 * i, "%02x", bytes[value + i]);
		return;
	}
}

static int add_section(struct image *image, Elf_Scn *source, size_t names, struct error *error)
{
	struct section *section = &image->sections[image->section_count];
	Elf_Data *data;
	GElf_Shdr header;

	if (!gelf_getshdr(source, &header))
		return error_set(error, "it is damaged: %s", elf_errmsg(-1));
	if (!(header.sh_flags & SHF_ALLOC) || !header.sh_size)
		return 0;

	section->name = elf_strptr(image->elf, names, header.sh_name);
	data = elf_getdata(source, NULL);
	if (!section->name || !data)
		return error_set(error, "it is truncated or damaged: %s", elf_errmsg(-1));

	section->address = header.sh_addr;
	section->size = data->d_size;
	section->bytes = data->d_buf;
	section->index = elf_ndxscn(source);
	section->is_code = header.sh_flags & SHF_EXECINSTR;
	image->section_count++;
	if (header.sh_type == SHT_NOTE && !*image->build_id)
		read_build_id(image, data);
	return 0;
}

static int read_elf(struct image *image, void *vmlinux, size_t size, struct error *error)
{
	size_t count, names;
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	image->elf = elf_memory(vmlinux, size);
	if (!image->elf || !gelf_getehdr(image->elf, &header))
		return error_set(error, "it holds no whole ELF header");
	if (header.e_machine != EM_X86_64)
		return error_set(error, "it is not for x86-64");
	/* The table of sections is the last part of the file. */
	if (elf_getshdrnum(image->elf, &count) || !count || elf_getshdrstrndx(image->elf, &names))
		return error_set(error, "it is truncated: its table of sections is missing");

	image->sections = checked(calloc(count, sizeof(*image->sections)));
	for (size_t i = 1; i < count; i++)
		if (add_section(image, elf_getscn(image->elf, i), names, error))
			return -1;
	return 0;
}

static bool is_bzimage(const struct boot_params *file, size_t size)
{
	return size >= offsetof(struct boot_params, hdr) + sizeof(file->hdr) &&
	       !memcmp(&file->hdr.header, "HdrS", sizeof(file->hdr.header));
}

int image_parse(struct image *image, void *file, size_t size, struct error *error)
{
	*image = (struct image){ 0 };
	if (size < SELFMAG || memcmp(file, ELFMAG, SELFMAG) != 0) {
		if (!is_bzimage(file, size))
			return error_set(error, "it is neither a bzImage nor a vmlinux");
		if (unpack_bzimage(image, file, &size, error))
			return -1;
	}
	if (read_elf(image, image->unpacked ?: file, size, error))
		return -1;

	image->text = image_section_named(image, ".text");
	image->rodata = image_section_named(image, ".rodata");
	if (!image->text || !image->text->bytes || !image->rodata || !image->rodata->bytes)
		return error_set(error, "it holds no kernel's code: .text or .rodata is missing");
	return *image->build_id ? 0 : error_set(error, "it has no build id");
}

int image_parse_module(struct image *image, const void *file, size_t size, struct error *error)
{
	size_t unpacked_size = UNPACKED_MODULE_MAX_MIB << 20;

	*image = (struct image){ 0 };
	if (decompress(image, file, size, &unpacked_size, error) ||
	    read_elf(image, image->unpacked, unpacked_size, error))
		return -1;
	return *image->build_id ? 0 : error_set(error, "it has no build id");
}

void image_free(struct image *image)
{
	elf_end(image->elf);
	free(image->sections);
	free(image->unpacked);
	free(image->linked);
}

const struct section *image_section_named(const struct image *image, const char *name)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (!strcmp(image->sections[i].name, name))
			return &image->sections[i];
	return NULL;
}

const struct section *image_section_at(const struct image *image, uint64_t address)
{
	for (size_t i = 0; i < image->section_count; i++)
		if (address - image->sections[i].address < image->sections[i].size)
			return &image->sections[i];
	return NULL;
}

const uint8_t *image_bytes(const struct image *image, uint64_t address, uint64_t length)
{
	const struct section *section = image_section_at(image, address);

	if (!section || !section->bytes || length > section->size - (address - section->address))
		return NULL;
	return section->bytes + (address - section->address);
}

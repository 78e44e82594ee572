// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/boot/kernel.h"

#include <gelf.h>
#include <inttypes.h>
#include <string.h>

#include "shared/lib/error.h"
#include "shared/lib/input.h"
#include "vmm/base/layout.h"
#include "vmm/base/signature.h"

#define SECTOR_SIZE    512U
#define PARAGRAPH_SIZE 16U
/* The first boot protocol with xloadflags. It came with Linux 3.8. */
#define OLDEST_PROTOCOL 0x20cU

#define XEN_NOTE_GUEST_OS 6U
#define XEN_NOTE_ENTRY	  18U
/* A PVH kernel states no limit for its command line. This is as much as x86 Linux copies. */
#define CMDLINE_LIMIT 2047U

static const struct signature foreign_formats[] = {
	SIGNATURE(56, "ARM\x64", "an arm64 kernel"),
	SIGNATURE(56, "RSC\x05", "a RISC-V kernel"),
	SIGNATURE(36, "\x18\x28\x6f\x01", "a 32-bit ARM kernel"),
	SIGNATURE(0, "MZ", "an EFI program"),
	SIGNATURE(0, "\x1f\x8b", "gzip data"),
	SIGNATURE(0, "\3757zXZ", "xz data"),
	SIGNATURE(0, "\x28\xb5\x2f\xfd", "zstd data"),
	SIGNATURE(0, "07070", "a cpio archive"),
	SIGNATURE(0, "!<arch>\ndebian", "a Debian package"),
	{ 0 },
};

/* Linux's Documentation/arch/x86/boot.rst describes the header. @start is the file's first page. */
static int bzimage_parse(struct kernel_image *kernel, const struct boot_params *start,
			 struct error *error)
{
	const struct setup_header *header = &start->hdr;
	uint64_t offset = ((header->setup_sects ? header->setup_sects : 4U) + 1) * SECTOR_SIZE;
	uint64_t size = (uint64_t)header->syssize * PARAGRAPH_SIZE;

	if (kernel->file.size < offset)
		return error_set(error, "it is truncated");
	if (header->version < OLDEST_PROTOCOL)
		return error_set(error, "its boot protocol, %u.%02u, is older than 2.12",
				 header->version >> 8, header->version & 0xffU);
	if (!(header->xloadflags & XLF_KERNEL_64))
		return error_set(error, "it is a 32-bit kernel");
	if (header->pref_address >= LAYOUT_HOLE_START || size > header->init_size)
		return error_set(error, "its header is damaged");

	/* The header rounds the size up. */
	if (size - (kernel->file.size - offset) < PARAGRAPH_SIZE)
		size = kernel->file.size - offset;

	kernel->segments[0] = (struct kernel_segment){ offset, size, header->pref_address };
	kernel->segment_count = 1;
	kernel->entry = (uint32_t)header->pref_address;
	kernel->end = header->pref_address + header->init_size;
	kernel->initrd_limit = header->xloadflags & XLF_CAN_BE_LOADED_ABOVE_4G ?
				       LAYOUT_HOLE_START :
				       (uint64_t)header->initrd_addr_max + 1;
	kernel->cmdline_limit = header->cmdline_size;
	kernel->is_linux = true;
	kernel->is_bzimage = true;
	kernel->header = *header;
	return 0;
}

static void read_xen_note(struct kernel_image *kernel, const GElf_Nhdr *note, const char *value)
{
	if (note->n_type == XEN_NOTE_ENTRY && note->n_descsz >= sizeof(kernel->entry))
		memcpy(&kernel->entry, value, sizeof(kernel->entry));
	if (note->n_type == XEN_NOTE_GUEST_OS && note->n_descsz == sizeof("linux"))
		kernel->is_linux = !memcmp(value, "linux", sizeof("linux"));
}

static int read_notes(struct kernel_image *kernel, Elf *elf, const GElf_Phdr *segment,
		      struct error *error)
{
	Elf_Data *data = elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz,
					      segment->p_align == 8 ? ELF_T_NHDR8 : ELF_T_NHDR);
	size_t next = 0, name, value;
	GElf_Nhdr note;

	if (!data)
		return error_set(error, "it is truncated");
	while ((next = gelf_getnote(data, next, &note, &name, &value))) {
		const char *bytes = data->d_buf;

		if (note.n_namesz == sizeof("Xen") && !memcmp(bytes + name, "Xen", sizeof("Xen")))
			read_xen_note(kernel, &note, bytes + value);
	}
	return 0;
}

static int add_segment(struct kernel_image *kernel, const GElf_Phdr *segment, struct error *error)
{
	uint64_t end;

	if (kernel->segment_count == KERNEL_MAX_SEGMENTS)
		return error_set(error, "it has more than %u segments", KERNEL_MAX_SEGMENTS);
	if (segment->p_filesz > segment->p_memsz ||
	    __builtin_add_overflow(segment->p_paddr, segment->p_memsz, &end))
		return error_set(error, "one of its segments is damaged");
	kernel->segments[kernel->segment_count++] =
		(struct kernel_segment){ segment->p_offset, segment->p_filesz, segment->p_paddr };
	if (kernel->end < end)
		kernel->end = end;
	return 0;
}

static int read_segments(struct kernel_image *kernel, Elf *elf, struct error *error)
{
	GElf_Phdr segment;
	GElf_Ehdr header;

	if (!gelf_getehdr(elf, &header))
		return error_set(error, "it is truncated");
	if (header.e_machine == EM_AARCH64)
		return error_set(error, "it is an ELF file for arm64");
	if (header.e_machine != EM_X86_64 && header.e_machine != EM_386)
		return error_set(error, "it is an ELF file for machine %u", header.e_machine);

	for (int i = 0; i < header.e_phnum; i++) {
		if (!gelf_getphdr(elf, i, &segment))
			return error_set(error, "it is truncated");
		if (segment.p_type == PT_NOTE && read_notes(kernel, elf, &segment, error))
			return -1;
		if (segment.p_type == PT_LOAD && segment.p_memsz &&
		    add_segment(kernel, &segment, error))
			return -1;
	}
	return kernel->entry ? 0 : error_set(error, "it is an ELF file without a PVH entry point");
}

static int elf_parse(struct kernel_image *kernel, struct error *error)
{
	Elf *elf;
	int result;

	elf_version(EV_CURRENT);
	elf = elf_begin(kernel->file.fd, ELF_C_READ, NULL);
	if (!elf)
		return error_set(error, "it is truncated or damaged (%s)", elf_errmsg(-1));
	kernel->initrd_limit = LAYOUT_HOLE_START;
	kernel->cmdline_limit = CMDLINE_LIMIT;
	result = read_segments(kernel, elf, error);
	elf_end(elf);
	return result;
}

static int parse(struct kernel_image *kernel, struct error *error)
{
	struct boot_params start = { 0 };
	uint64_t length = kernel->file.size < sizeof(start) ? kernel->file.size : sizeof(start);
	const struct signature *foreign;

	if (input_file_read(&kernel->file, &start, length, 0, error))
		return -1;
	if (!memcmp(&start, ELFMAG, SELFMAG))
		return elf_parse(kernel, error);
	if (!memcmp(&start.hdr.header, "HdrS", 4))
		return bzimage_parse(kernel, &start, error);
	foreign = signature_find(foreign_formats, &start, length);
	return error_set(error, "it is %s", foreign ? foreign->name : "in no known format");
}

static int check_segments(const struct kernel_image *kernel, struct error *error)
{
	bool has_entry = false;

	if (kernel->end > LAYOUT_HOLE_START)
		return error_set(error, "it asks to be loaded above 3 GiB");
	for (unsigned int i = 0; i < kernel->segment_count; i++) {
		const struct kernel_segment *segment = &kernel->segments[i];

		if (segment->size && (segment->offset > kernel->file.size ||
				      segment->size > kernel->file.size - segment->offset))
			return error_set(error,
					 "it is truncated, at %" PRIu64 " of %" PRIu64 " bytes",
					 kernel->file.size, segment->offset + segment->size);
		if (segment->address < LAYOUT_LEGACY_END)
			return error_set(error, "it asks to be loaded below 1 MiB");
		has_entry |= kernel->entry - segment->address < segment->size;
	}
	return has_entry ? 0 : error_set(error, "its entry point is outside it");
}

int kernel_open(struct kernel_image *kernel, const char *path, struct error *error)
{
	struct error found;

	if (!input_file_open(&kernel->file, path, &found) && !parse(kernel, &found) &&
	    !check_segments(kernel, &found))
		return 0;
	return error_set(
		error,
		"kernel %s: %s; an x86-64 bzImage, or an ELF vmlinux with a PVH entry point, is needed",
		path, found.message);
}

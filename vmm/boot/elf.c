// SPDX-License-Identifier: GPL-2.0-only
/* An ELF kernel: its segments, and the note that gives its PVH entry point. */
#include <gelf.h>
#include <string.h>

#include "vmm/boot/kernel.h"
#include "shared/lib/error.h"
#include "vmm/layout.h"

#define XEN_NOTE_GUEST_OS 6U
#define XEN_NOTE_ENTRY	  18U
/* PVH does not tell; this is what x86 Linux copies. */
#define CMDLINE_LIMIT 2047U

static void read_xen_note(struct kernel *kernel, const GElf_Nhdr *note, const char *value)
{
	if (note->n_type == XEN_NOTE_ENTRY && note->n_descsz >= sizeof(kernel->entry))
		memcpy(&kernel->entry, value, sizeof(kernel->entry));
	if (note->n_type == XEN_NOTE_GUEST_OS && note->n_descsz == sizeof("linux"))
		kernel->is_linux = !memcmp(value, "linux", sizeof("linux"));
}

static int read_notes(struct kernel *kernel, Elf *elf, const GElf_Phdr *segment,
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

static int add_segment(struct kernel *kernel, const GElf_Phdr *segment, struct error *error)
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

static int read_segments(struct kernel *kernel, Elf *elf, struct error *error)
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

int elf_parse(struct kernel *kernel, struct error *error)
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

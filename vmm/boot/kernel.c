// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/boot/kernel.h"

#include <elf.h>
#include <inttypes.h>
#include <string.h>

#include "shared/lib/error.h"
#include "vmm/layout.h"
#include "vmm/signature.h"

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

static int parse(struct kernel *kernel, struct error *error)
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

static int check_segments(const struct kernel *kernel, struct error *error)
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

int kernel_open(struct kernel *kernel, const char *path, struct error *error)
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

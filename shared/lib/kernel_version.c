// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/kernel_version.h"

#include <elf.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/utsname.h>

#include "shared/lib/strings.h"
#include "kernel_table.h"

/* LINUX_VERSION_CODE from the vDSO's note, or 0 if the kernel was booted with vdso=0. */
static uint32_t version_code(void)
{
	static const struct {
		Elf64_Nhdr header;
		char name[8];
	} note = { { .n_namesz = sizeof("Linux"), .n_descsz = sizeof(uint32_t) }, "Linux" };
	const char *vdso = (const char *)getauxval(AT_SYSINFO_EHDR);
	const Elf64_Ehdr *elf = (const Elf64_Ehdr *)vdso;
	uint32_t code = 0;

	for (size_t i = 0; vdso && i < elf->e_phnum; i++) {
		const Elf64_Phdr *segment = (const Elf64_Phdr *)(vdso + elf->e_phoff) + i;
		const char *found;

		if (segment->p_type != PT_NOTE)
			continue;
		found = memmem(vdso + segment->p_offset, segment->p_filesz, &note, sizeof(note));
		if (found)
			memcpy(&code, found + sizeof(note), sizeof(code));
	}
	return code;
}

/* Debian 12 and Ubuntu have 0 for the point release in "uname -r", but not in the version code. */
struct kernel_version kernel_version_running(void)
{
	struct kernel_version version = { 0 };
	uint32_t code = version_code();
	struct utsname system;

	if (code)
		return (struct kernel_version){ code >> 16, code >> 8 & 0xff, code & 0xff };
	uname(&system);
	sscanf(system.release, "%u.%u.%u", &version.major, &version.minor, &version.point);
	return version;
}

const char *kernel_version_hvo_fault(struct kernel_version version)
{
	static const struct {
		unsigned int major, minor, first, last;
		const char *fault;
	} rows[] = { KERNEL_FAULTS };

	for (size_t i = 0; i < ARRAY_SIZE(rows); i++)
		if (version.major == rows[i].major && version.minor == rows[i].minor &&
		    version.point >= rows[i].first && version.point <= rows[i].last)
			return rows[i].fault;
	return NULL;
}

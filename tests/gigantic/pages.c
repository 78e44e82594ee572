// SPDX-License-Identifier: GPL-2.0-only
#include "tests/gigantic/pages.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#define PAGEMAP_PRESENT (UINT64_C(1) << 63)
#define PAGEMAP_FRAME	((UINT64_C(1) << 55) - 1)

void require_at(bool holds, const char *text, const char *file, int line)
{
	if (holds)
		return;
	fprintf(stderr, "%s:%d: failed: %s (errno: %m)\n", file, line, text);
	_exit(1);
}

char *map_pages(uint64_t size, uint64_t page_size)
{
	int huge = MAP_HUGETLB | __builtin_ctzll(page_size) << MAP_HUGE_SHIFT;
	char *memory =
		mmap(NULL, size, PROT_READ | PROT_WRITE,
		     MAP_PRIVATE | MAP_ANONYMOUS | (page_size > SMALL_PAGE ? huge : 0), -1, 0);

	require(memory != MAP_FAILED);
	if (page_size == SMALL_PAGE)
		madvise(memory, size, MADV_NOHUGEPAGE);
	return memory;
}

uint64_t physical_address(const void *address)
{
	int fd = open("/proc/self/pagemap", O_RDONLY);
	uint64_t entry = 0;
	off_t place = (off_t)((uintptr_t)address / SMALL_PAGE * sizeof(entry));

	require(pread(fd, &entry, sizeof(entry), place) == sizeof(entry));
	require(entry & PAGEMAP_PRESENT);
	close(fd);
	return (entry & PAGEMAP_FRAME) * SMALL_PAGE + (uintptr_t)address % SMALL_PAGE;
}

int64_t read_field(const char *path, const char *label)
{
	char text[16384] = "";
	int fd = open(path, O_RDONLY);
	const char *found;

	require(read(fd, text, sizeof(text) - 1) > 0);
	close(fd);
	found = strstr(text, label);
	require(found);
	return found ? strtoll(found + strlen(label), NULL, 10) : -1;
}

void write_number(const char *path, uint64_t value)
{
	int fd = open(path, O_WRONLY);

	require(dprintf(fd, "%" PRIu64, value) > 0);
	close(fd);
}

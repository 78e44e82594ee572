/* SPDX-License-Identifier: GPL-2.0-only */
/* For the test programs that run in a guest. Whatever fails ends the program with status 1. */
#ifndef TESTS_GIGANTIC_PAGES_H
#define TESTS_GIGANTIC_PAGES_H

#include <stdbool.h>

#include "shared/lib/size.h"

#define SMALL_PAGE (4 * KIB)
#define HUGE_PAGE  (2 * MIB)

#define POOL_SIZE "/proc/sys/vm/nr_hugepages"

#define require(condition) require_at(condition, #condition, __FILE__, __LINE__)
void require_at(bool holds, const char *text, const char *file, int line);

/* Private, writable and not yet faulted in. */
char *map_pages(uint64_t size, uint64_t page_size);

/* From /proc/self/pagemap, for a page that is present. */
uint64_t physical_address(const void *address);

/* The number after @label in a file such as /proc/meminfo. */
int64_t read_field(const char *path, const char *label);
void write_number(const char *path, uint64_t value);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/base/memory.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "shared/lib/error.h"
#include "shared/lib/file.h"
#include "shared/lib/strings.h"
#include "shared/lib/vm_config.h"
#include "vmm/base/layout.h"

#define SMALL_PAGE_SIZE (4 * KIB)
#define THP_SIZE	(2 * MIB)
/* The widest physical address that x86-64 defines. */
#define ADDRESS_LIMIT (UINT64_C(1) << 52)

static int check_config(const struct memory_config *config, struct error *error)
{
	uint64_t huge = config->huge_page_size;

	if (config->high_address < LAYOUT_HOLE_END || config->high_address % GIB)
		return error_usage(error,
				   "--high-memory must be a whole number of GiB, from 4 GiB");
	if (config->low_size > LAYOUT_HOLE_START || config->low_size % (huge ? huge : THP_SIZE))
		return error_usage(error, "--low-memory must be a multiple of %s, up to 3 GiB",
				   size_format(huge ? huge : THP_SIZE).text);
	if (config->size >= ADDRESS_LIMIT || config->high_address >= ADDRESS_LIMIT)
		return error_usage(error, "guest memory must lie below %s",
				   size_format(ADDRESS_LIMIT).text);
	if (huge && config->size % huge)
		return error_usage(error, "%s of memory is not a whole number of %s pages",
				   size_format(config->size).text, size_format(huge).text);
	return 0;
}

int memory_plan(struct memory *memory, const struct memory_config *config, struct error *error)
{
	uint64_t size = size_round_up(config->size, SMALL_PAGE_SIZE);
	uint64_t low = size < config->low_size ? size : config->low_size;

	if (check_config(config, error))
		return -1;

	*memory = (struct memory){
		.regions = { { .size = low },
			     { .address = config->high_address,
			       .size = size - low,
			       .offset = low } },
		.region_count = size > low ? 2 : 1,
		.size = size,
		.huge_page_size = config->huge_page_size,
		.fd = -1,
	};
	return 0;
}

/* RAM is backed only as the guest touches it, so only a size that can never fit is refused. */
static int check_host_memory(uint64_t size, struct error *error)
{
	struct sysinfo host;
	uint64_t total;

	if (sysinfo(&host))
		return error_errno(error, "cannot read the host's memory size");
	total = ((uint64_t)host.totalram + host.totalswap) * host.mem_unit;
	if (size > total)
		return error_set(error,
				 "%s of memory is more than the host's %" PRIu64
				 " MiB of RAM and swap",
				 size_format(size).text, total / MIB);
	return 0;
}

static uint64_t read_pool_count(const char *pool, const char *name)
{
	char *path = format_text("%s/%s", pool, name), *text = read_first_line(path);
	uint64_t count = text ? strtoull(text, NULL, 10) : 0;

	free(text);
	free(path);
	return count;
}

static int explain_failure(const struct memory *memory, struct error *error)
{
	uint64_t page = memory->huge_page_size;
	char pool[64];

	if (!page || errno != ENOMEM)
		return error_errno(error, "cannot allocate %s of guest memory%s",
				   size_format(memory->size).text,
				   page ? " in huge pages of that size" : "");

	snprintf(pool, sizeof(pool), "/sys/kernel/mm/hugepages/hugepages-%" PRIu64 "kB",
		 page / KIB);
	return error_set(error,
			 "the guest needs %" PRIu64 " huge pages of %s, and the host has %" PRIu64
			 " free; raise %s/nr_hugepages",
			 memory->size / page, size_format(page).text,
			 read_pool_count(pool, "free_hugepages") -
				 read_pool_count(pool, "resv_hugepages"),
			 pool);
}

/* mmap() and memfd_create() take the page size in the same form. */
static unsigned int huge_size_flag(const struct memory *memory)
{
	return (unsigned int)__builtin_ctzll(memory->huge_page_size) << MAP_HUGE_SHIFT;
}

static int create_file(const struct memory *memory)
{
	unsigned int huge = memory->huge_page_size ? MFD_HUGETLB | huge_size_flag(memory) : 0;
	int fd = memfd_create("guest-ram", MFD_CLOEXEC | huge);

	if (fd >= 0 && ftruncate(fd, (off_t)memory->size)) {
		close(fd);
		return -1;
	}
	return fd;
}

/*
 * KVM maps a huge page only where the guest's and the host's addresses are aligned alike.
 * The unused ends of the reservation stay as guards.
 */
static uint8_t *map_aligned(const struct memory *memory)
{
	uint64_t alignment = memory->huge_page_size ? memory->huge_page_size : THP_SIZE;
	int flags = MAP_FIXED | (memory->fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED);
	uint8_t *space = mmap(NULL, memory->size + 2 * alignment, PROT_NONE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	if (space == MAP_FAILED)
		return MAP_FAILED;
	flags |= memory->huge_page_size ? MAP_HUGETLB | (int)huge_size_flag(memory) : MAP_NORESERVE;
	return mmap(space + alignment - (uintptr_t)space % alignment, memory->size,
		    PROT_READ | PROT_WRITE, flags, memory->fd, 0);
}

int memory_map(struct memory *memory, bool shared, struct error *error)
{
	uint8_t *host;

	if (!memory->huge_page_size && check_host_memory(memory->size, error))
		return -1;
	if (shared) {
		memory->fd = create_file(memory);
		if (memory->fd < 0)
			return explain_failure(memory, error);
	}
	host = map_aligned(memory);
	if (host == MAP_FAILED)
		return explain_failure(memory, error);

	/* Advice only: a host without transparent huge pages still works. */
	madvise(host, memory->size, MADV_HUGEPAGE);
	madvise(host, memory->size, MADV_DONTDUMP);
	madvise(host, memory->size, MADV_DONTFORK);
	for (unsigned int i = 0; i < memory->region_count; i++)
		memory->regions[i].host = host + memory->regions[i].offset;
	return 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 *	use-memory fill MIB PAGE-KIB	writes and checks every small page of a new mapping, and
 *					prints the physical address of each 2 MiB of it
 *	use-memory race ROUNDS		does the like while huge pages keep leaving the pool
 */
#include <inttypes.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "tests/gigantic/pages.h"

#define OVERCOMMIT "/proc/sys/vm/nr_overcommit_hugepages"

#define RACE_HUGE_PAGES 8
#define RACE_SIZE	(8 * MIB)
#define MAX_FRAMES	(64 * GIB / HUGE_PAGE)

/* The 2 MiB frames that have been huge pages, and how often ordinary data lay in one later. */
static atomic_bool was_huge[MAX_FRAMES];
static atomic_uint reuses;
static atomic_uint resizes;
static atomic_bool stopping;

/* Linux miscounts a surplus page that it allocates while the pool is being emptied. */
static pthread_mutex_t surplus_count_lock = PTHREAD_MUTEX_INITIALIZER;

/* Never zero, which is what a discarded page reads as. */
static uint64_t mark_of(const char *page)
{
	return (uintptr_t)page | 1;
}

static void write_marks(char *memory, uint64_t size)
{
	for (char *page = memory; page < memory + size; page += SMALL_PAGE)
		*(volatile uint64_t *)page = mark_of(page);
}

static void check_marks(const char *memory, uint64_t size)
{
	for (const char *page = memory; page < memory + size; page += SMALL_PAGE)
		require(*(const volatile uint64_t *)page == mark_of(page));
}

static void fill(uint64_t size, uint64_t page_size)
{
	char *memory = map_pages(size, page_size);

	write_marks(memory, size);
	check_marks(memory, size);
	for (uint64_t offset = 0; offset < size; offset += HUGE_PAGE)
		printf("%" PRIu64 "\n", physical_address(memory + offset));
}

static atomic_bool *frame_of(const char *address)
{
	return &was_huge[physical_address(address) / HUGE_PAGE % MAX_FRAMES];
}

/* The data stays live across a whole resize, so that a discard that came late would hit it. */
static void hold_marks(char *memory, uint64_t size)
{
	unsigned int until;

	write_marks(memory, size);
	until = resizes + 2;
	while (resizes < until && !stopping)
		sched_yield();
	check_marks(memory, size);
}

/* Transparent huge pages are of the very size that the pool has just freed. */
static void *use_ordinary_memory(void *unused)
{
	for (unsigned int round = 0; !stopping; round++) {
		char *memory = map_pages(RACE_SIZE, SMALL_PAGE);

		if (round % 2)
			madvise(memory, RACE_SIZE, MADV_HUGEPAGE);
		hold_marks(memory, RACE_SIZE);
		for (uint64_t offset = 0; offset < RACE_SIZE; offset += HUGE_PAGE)
			reuses += *frame_of(memory + offset);
		munmap(memory, RACE_SIZE);
	}
	return unused;
}

/* A shrink makes these pages surplus, and so they leave the pool by munmap(). */
static void *use_huge_pages(void *unused)
{
	while (!stopping) {
		char *memory;

		pthread_mutex_lock(&surplus_count_lock);
		memory = map_pages(RACE_SIZE, HUGE_PAGE);
		pthread_mutex_unlock(&surplus_count_lock);
		hold_marks(memory, RACE_SIZE);
		for (uint64_t offset = 0; offset < RACE_SIZE; offset += HUGE_PAGE)
			*frame_of(memory + offset) = true;
		munmap(memory, RACE_SIZE);
	}
	return unused;
}

static void race(unsigned int rounds)
{
	pthread_t ordinary, huge;

	write_number(OVERCOMMIT, 64);
	require(!pthread_create(&ordinary, NULL, use_ordinary_memory, NULL));
	require(!pthread_create(&huge, NULL, use_huge_pages, NULL));
	/* Without reuse the race would prove nothing. */
	for (; resizes < rounds || reuses < rounds; resizes++) {
		write_number(POOL_SIZE, RACE_HUGE_PAGES);
		pthread_mutex_lock(&surplus_count_lock);
		write_number(POOL_SIZE, 0);
		pthread_mutex_unlock(&surplus_count_lock);
	}
	stopping = true;
	pthread_join(ordinary, NULL);
	pthread_join(huge, NULL);
	write_number(OVERCOMMIT, 0);
}

int main(int argc, char **argv)
{
	if (argc == 4 && !strcmp(argv[1], "fill"))
		fill(strtoull(argv[2], NULL, 10) * MIB, strtoull(argv[3], NULL, 10) * KIB);
	else if (argc == 3 && !strcmp(argv[1], "race"))
		race((unsigned int)strtoul(argv[2], NULL, 10));
	else
		return 2;
	return 0;
}

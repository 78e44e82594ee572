// SPDX-License-Identifier: GPL-2.0-only
/* surplus: pages that are taken beyond the pool, at mmap or at fault time, and given back. */
#include <inttypes.h>
#include <sys/mman.h>

#include "guest/bench/pool.h"
#include "guest/bench/trial.h"

static int expect_surplus(int64_t pages)
{
	int64_t surplus = knob_number(POOL_2M "surplus_hugepages");

	if (surplus == pages)
		return 0;
	return failure("there are %" PRId64 " surplus pages, not %" PRId64, surplus, pages);
}

/* Ends the phase that made @memory, and times giving it back. */
static int report_and_unmap(struct trial *trial, char *memory, int result, int64_t others,
			    const char *taking, const char *giving)
{
	int64_t size;

	phase_stop(trial);
	result = result ?: expect_surplus(others + trial->pages);
	if (!result)
		phase_report(trial, taking);

	size = pool_size(POOL_2M);
	phase_start(trial);
	munmap(memory, 2 * MIB * trial->pages);
	result = result ?: pool_wait_for_worker(size);
	phase_stop(trial);

	result = result ?: expect_surplus(others);
	if (!result)
		phase_report(trial, giving);
	return result;
}

static int reserve_and_return(struct trial *trial, int64_t others)
{
	char *memory;

	phase_start(trial);
	memory = pool_map(trial->pages, 0);
	return memory ? report_and_unmap(trial, memory, 0, others, "mmap", "munmap") : -1;
}

static int fault_and_free(struct trial *trial, int64_t others)
{
	char *memory = pool_map(trial->pages, MAP_NORESERVE);
	int result = 0;

	if (!memory)
		return -1;

	/* A page at a time, as a program's stores would; but a lack of memory is no SIGBUS. */
	phase_start(trial);
	for (uint64_t page = 0; !result && page < trial->pages; page++)
		if (madvise(memory + page * 2 * MIB, 2 * MIB, MADV_POPULATE_WRITE))
			result = failure_errno("cannot fault in surplus page %" PRIu64, page);
	return report_and_unmap(trial, memory, result, others, "fault", "free");
}

int run_surplus(struct trial *trial)
{
	int64_t others = knob_number(POOL_2M "surplus_hugepages");
	int64_t spare =
		knob_number(POOL_2M "free_hugepages") - knob_number(POOL_2M "resv_hugepages");
	/* Pages that the pool has to spare would be used in place of surplus ones. */
	char *reserved = spare > 0 ? pool_map((uint64_t)spare, 0) : NULL;
	int result = knob_write_number(POOL_2M "nr_overcommit_hugepages", others + trial->pages);

	result = result ?: reserve_and_return(trial, others);
	result = result ?: fault_and_free(trial, others);
	if (reserved)
		munmap(reserved, (uint64_t)spare * 2 * MIB);
	return result;
}

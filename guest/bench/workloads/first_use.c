// SPDX-License-Identifier: GPL-2.0-only
/*
 * first-use: how long a program waits until it can use its huge pages, which is mostly the time
 * that the kernel takes to zero them. After each timed touch, the pages are checked and soiled.
 * first-use-busy: the same while every other CPU spins, so that none can share the zeroing.
 */
#include <inttypes.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include "guest/bench/pool.h"
#include "guest/bench/restore.h"
#include "guest/bench/switches.h"
#include "guest/bench/workloads/cpu_threads.h"
#include "guest/bench/workloads/workloads.h"
#include "shared/lib/clock.h"

#define ZEROED_AHEAD DRIVER_STATE "zero_ahead_bytes"
#define SOIL	     UINT64_C(0x5011ed5011ed5011)

#define PAUSE_STEP_MICROSECONDS 100000
/* The pause ends after this time for each GiB, even if the driver is still zeroing. */
#define PAUSE_SECONDS_PER_GIB 60

/* The pages of one size, and the names of their phases. */
struct pages {
	const char *pool;
	uint64_t page_size, count;
	const char *new, *grow, *used, *prezeroed;
};

/*
 * Covers the first and the last word of every 4 KiB, the smallest unit in which pages are zeroed.
 * Covering every byte would take as long as the zeroing that is measured.
 */
static int check_and_soil(char *memory, uint64_t size, struct error *error)
{
	for (uint64_t offset = 0; offset < size; offset += PAGE_4K) {
		volatile uint64_t *first = (uint64_t *)(memory + offset);
		volatile uint64_t *last = first + PAGE_4K / sizeof(*first) - 1;

		if (*first || *last)
			return error_set(error,
					 "LEAK: new huge pages are not zero, at offset %#" PRIx64,
					 offset);
		*first = *last = SOIL;
	}
	return 0;
}

/* Times the mapping of the pages and a store to each, and gives the pages back soiled. */
static int time_touch(struct trial *trial, const struct pages *pages, struct error *error)
{
	uint64_t size = pages->count * pages->page_size;
	char *memory;
	int failed;

	phase_start(trial);
	memory = pool_map(pages->count, pages->page_size, 0, error);
	if (!memory)
		return -1;
	for (uint64_t offset = 0; offset < size; offset += pages->page_size)
		((volatile char *)memory)[offset + PAGE_4K / 2] = 1;
	phase_stop(trial);

	failed = check_and_soil(memory, size, error);
	munmap(memory, size);
	return failed;
}

/* The phase "grow" is the resize together with the touch that is the phase "new". */
static int grow_and_touch(struct trial *trial, const struct pages *pages, struct error *error)
{
	int64_t size = pool_size(pages->pool) + (int64_t)pages->count;
	struct trial resize = *trial;
	int failed;

	phase_start(&resize);
	failed = pool_resize(pages->pool, size, error);
	phase_stop(&resize);
	if (failed || pool_expect(pages->pool, size, error) || time_touch(trial, pages, error))
		return -1;
	phase_report(trial, pages->new);

	trial->before = resize.before;
	trial->seconds =
		MIN(trial->seconds, resize.seconds) < 0 ? -1 : trial->seconds + resize.seconds;
	phase_report(trial, pages->grow);
	return 0;
}

/* Every mode pauses. Where the driver zeroes ahead, the pause lasts until it has done @bytes. */
static int pause_with_prezero(struct trial *trial, uint64_t bytes, struct error *error)
{
	int64_t before = knob_number(ZEROED_AHEAD);
	double start = clock_seconds();
	double deadline = start + 1 + PAUSE_SECONDS_PER_GIB * (double)bytes / PAGE_1G;

	if (switches_set_optional("prezero", mode_batches(trial->mode), error))
		return -1;
	do
		usleep(PAUSE_STEP_MICROSECONDS);
	while (driver_feature_is_on("prezero") && !stop_requests && clock_seconds() < deadline &&
	       knob_number(ZEROED_AHEAD) < before + (int64_t)bytes);
	if (before >= 0)
		phase_add_figure(trial, "zero_ahead_bytes",
				 (double)(knob_number(ZEROED_AHEAD) - before));
	phase_add_figure(trial, "pause_seconds", clock_seconds() - start);
	return 0;
}

static int touch_again(struct trial *trial, const struct pages *pages, struct error *error)
{
	if (phase_is_wanted(trial, pages->used)) {
		if (time_touch(trial, pages, error))
			return -1;
		phase_report(trial, pages->used);
	}
	if (!phase_is_wanted(trial, pages->prezeroed))
		return 0;
	if (pause_with_prezero(trial, pages->count * pages->page_size, error) ||
	    time_touch(trial, pages, error))
		return -1;
	phase_report(trial, pages->prezeroed);
	return switches_set_optional("prezero", false, error);
}

static int use_pool(struct trial *trial, const struct pages *pages, struct error *error)
{
	int64_t size = pool_size(pages->pool);

	if (!phase_is_wanted(trial, pages->new) && !phase_is_wanted(trial, pages->grow) &&
	    !phase_is_wanted(trial, pages->used) && !phase_is_wanted(trial, pages->prezeroed))
		return 0;
	if (grow_and_touch(trial, pages, error) || touch_again(trial, pages, error))
		return -1;
	return pool_set(pages->pool, size, error);
}

static int use_surplus(struct trial *trial, const struct pages *pages, struct error *error)
{
	struct spare_pages spare;
	int failed;

	if (!phase_is_wanted(trial, "surplus"))
		return 0;
	failed = pool_force_surplus(trial->pages, &spare, error) ?: time_touch(trial, pages, error);
	pool_release_spare(&spare);
	if (failed)
		return -1;
	phase_report(trial, "surplus");
	return pool_await_worker(error);
}

/* --pages counts 2 MiB pages here, and is rounded up to whole pages for the 1 GiB phases. */
int workload_first_use(struct trial *trial, struct error *error)
{
	const struct pages small = { POOL_2M, PAGE_2M, trial->pages, "new",
				     "grow",  "used",  "prezeroed" };
	const struct pages large = {
		POOL_1G,       PAGE_1G,	  howmany(trial->pages * PAGE_2M, PAGE_1G),
		"new-1G",      "grow-1G", "used-1G",
		"prezeroed-1G"
	};

	/* With discard, one mode would leave the next one memory that the host must back again. */
	if (switches_set_optional("discard", false, error) ||
	    switches_set_optional("prezero", false, error))
		return -1;
	if (trial->base_1g < 0 && !trial->round && phase_is_wanted(trial, PHASES_OF_1G))
		notice("the phases " PHASES_OF_1G " are left out: the CPU lacks the flag pdpe1gb");
	if (trial->base_1g >= 0 && use_pool(trial, &large, error))
		return error_prefix(error,
				    "in the phases " PHASES_OF_1G ", which --phase can leave out");
	if (use_pool(trial, &small, error))
		return -1;
	return use_surplus(trial, &small, error);
}

int workload_first_use_busy(struct trial *trial, struct error *error)
{
	struct cpu_threads threads = { 0 };
	int failed;

	if (cpu_threads_pin_caller(&threads, error))
		return -1;
	failed = cpu_threads_start(&threads, error);
	/* The driver would not even look for an idle CPU if the caller stayed pinned. */
	cpu_threads_unpin_caller(&threads);
	if (!failed) {
		cpu_threads_spin(&threads);
		failed = workload_first_use(trial, error);
	}
	cpu_threads_stop(&threads);
	return failed;
}

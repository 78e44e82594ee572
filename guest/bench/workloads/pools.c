// SPDX-License-Identifier: GPL-2.0-only
/* The workloads that move pages into and out of the huge-page pools. docs/measure.md lists them. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "guest/bench/pool.h"
#include "guest/bench/switches.h"
#include "guest/bench/workloads/workloads.h"
#include "shared/lib/file.h"

#define DISCARD_SWITCH DRIVER_PARAMETERS "discard"
#define DISCARDED      DRIVER_STATE "discarded_bytes"
#define SURPLUS	       POOL_2M "surplus_hugepages"

/* Changes the pool's size by @change pages, in @writes equal steps. */
static int time_resize(struct trial *trial, const char *pool, int64_t change, uint32_t writes,
		       struct error *error)
{
	int64_t from = pool_size(pool);
	int failed = 0;

	phase_start(trial);
	for (uint32_t i = 1; !failed && i <= writes; i++)
		failed = pool_resize(pool, from + change / writes * i, error);
	phase_stop(trial);
	return failed ?: pool_expect(pool, from + change, error);
}

static int grow_and_shrink(struct trial *trial, const char *pool, uint32_t writes,
			   const char *const phases[2], struct error *error)
{
	if (time_resize(trial, pool, trial->pages, writes, error))
		return -1;
	phase_report(trial, phases[0]);
	if (time_resize(trial, pool, -(int64_t)trial->pages, writes, error))
		return -1;
	phase_report(trial, phases[1]);
	return 0;
}

int workload_pool(struct trial *trial, struct error *error)
{
	return grow_and_shrink(trial, POOL_2M, 1, trial->workload->phases, error);
}

int workload_churn(struct trial *trial, struct error *error)
{
	return grow_and_shrink(trial, POOL_2M, trial->pages, trial->workload->phases, error);
}

/* The driver's work differs with HVO off and on, so here the phase says which, not the mode. */
int workload_gigantic(struct trial *trial, struct error *error)
{
	for (int64_t hvo = 0; hvo <= 1; hvo++)
		if (switches_set_hvo(hvo, error) ||
		    grow_and_shrink(trial, POOL_1G, 1, trial->workload->phases + 2 * hvo, error))
			return -1;
	return 0;
}

/* --pages counts 2 MiB pages here, and is rounded up to whole 1 GiB pages. */
int workload_demote(struct trial *trial, struct error *error)
{
	const uint32_t ratio = PAGE_1G / PAGE_2M;
	uint32_t gigantic = (trial->pages + ratio - 1) / ratio;
	int failed;

	trial->pages = gigantic * ratio;
	if (pool_set(POOL_1G, trial->base_1g + gigantic, error))
		return -1;

	phase_start(trial);
	failed = pool_demote(gigantic, error);
	phase_stop(trial);

	if (failed || pool_expect(POOL_2M, trial->base_2m + trial->pages, error))
		return -1;
	phase_report(trial, "demote");
	return 0;
}

/*
 * Has the host drop the memory behind the pages that the trial will get, by allocating and
 * discarding them. The kernel takes the first ranges that fit, so it picks the same ones again.
 */
static int unback_pages(const struct trial *trial, struct error *error)
{
	char *state;
	int failed = 0;

	if (switches_enter_mode(MODE_PV, trial->workload, error) ||
	    knob_set(DISCARD_SWITCH, 1, error))
		return -1;
	state = read_first_line(DRIVER_STATE "features/discard");
	if (!state || strcmp(state, "on") != 0)
		failed = error_set(error, "discard is %s", state ?: "missing");
	free(state);

	if (failed || pool_set(POOL_1G, trial->base_1g + trial->pages, error) ||
	    pool_set(POOL_1G, trial->base_1g, error))
		return -1;
	return switches_enter_mode(trial->mode, trial->workload, error);
}

/* first-touch faults the pages in, so it covers their zeroing whether or not init_on_alloc is set. */
static int touch_and_shrink(struct trial *trial, struct error *error)
{
	char *memory = NULL;
	int64_t discarded;

	phase_start(trial);
	if (!pool_set(POOL_1G, trial->base_1g + trial->pages, error))
		memory = pool_map(trial->pages, PAGE_1G, MAP_POPULATE, error);
	phase_stop(trial);
	if (!memory)
		return -1;
	munmap(memory, trial->pages * PAGE_1G);
	phase_add_figure(trial, "touch_exits",
			 trial->after.kvm[COUNTER_EXITS] - trial->before.kvm[COUNTER_EXITS]);
	phase_report(trial, "first-touch");

	discarded = knob_number(DISCARDED);
	if (time_resize(trial, POOL_1G, -(int64_t)trial->pages, 1, error))
		return -1;
	phase_add_figure(trial, "discarded_bytes", (double)(knob_number(DISCARDED) - discarded));
	phase_report(trial, "shrink");
	return 0;
}

int workload_backing(struct trial *trial, struct error *error)
{
	int failed = unback_pages(trial, error) ?: touch_and_shrink(trial, error);

	/* The guest has --reclaim only for this workload, so the others run with discard=0. */
	return failed | knob_set(DISCARD_SWITCH, 0, error);
}

static int report_surplus(struct trial *trial, const char *phase, int64_t pages,
			  struct error *error)
{
	int64_t surplus = knob_number(SURPLUS);

	if (surplus != pages)
		return error_set(error, "there are %" PRId64 " surplus pages, not %" PRId64,
				 surplus, pages);
	phase_report(trial, phase);
	return 0;
}

/* Takes surplus pages at mmap or, with MAP_NORESERVE, at faults, and gives them back. */
static int take_and_return(struct trial *trial, bool at_faults, struct error *error)
{
	int64_t others = knob_number(SURPLUS);
	char *memory = at_faults ? pool_map(trial->pages, PAGE_2M, MAP_NORESERVE, error) : NULL;
	int failed = 0;

	phase_start(trial);
	if (!at_faults)
		memory = pool_map(trial->pages, PAGE_2M, 0, error);
	if (!memory)
		return -1;
	/* One page at a time, like stores, but a lack of memory is an error and no SIGBUS. */
	for (uint32_t page = 0; at_faults && !failed && page < trial->pages; page++)
		if (madvise(memory + page * PAGE_2M, PAGE_2M, MADV_POPULATE_WRITE))
			failed = error_errno(error, "cannot fault in surplus page %u", page);
	phase_stop(trial);
	if (!failed)
		failed = report_surplus(trial, at_faults ? "fault" : "mmap", others + trial->pages,
					error);

	phase_start(trial);
	munmap(memory, trial->pages * PAGE_2M);
	/* As pool_await_worker(), but without reading the pool's size while the clock runs. */
	failed = failed ?: pool_resize(POOL_2M, trial->base_2m, error);
	phase_stop(trial);
	return failed ?: report_surplus(trial, at_faults ? "free" : "munmap", others, error);
}

int workload_surplus(struct trial *trial, struct error *error)
{
	struct spare_pages spare;
	bool failed = pool_force_surplus(trial->pages, &spare, error) ||
		      take_and_return(trial, false, error) || take_and_return(trial, true, error);

	pool_release_spare(&spare);
	return failed ? -1 : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * gigantic: grow the 1 GiB pool and shrink it back. The driver's work differs with HVO off and
 * on, so here the phase says which, and the mode sets only the driver's switches.
 */
#include "guest/bench/pool.h"
#include "guest/bench/trial.h"

static int timed_resize(struct trial *trial, const char *phase, int64_t pages)
{
	int result;

	phase_start(trial);
	result = pool_resize(POOL_1G, pages);
	phase_stop(trial);

	if (result || pool_expect(POOL_1G, pages))
		return -1;
	phase_report(trial, phase);
	return 0;
}

static int alloc_and_free(struct trial *trial, bool hvo)
{
	int64_t base = pool_size(POOL_1G);

	if (base < 0 || knob_write_number(HVO_SWITCH, hvo) ||
	    timed_resize(trial, hvo ? "alloc-hvo" : "alloc", base + trial->pages))
		return -1;
	return timed_resize(trial, hvo ? "free-hvo" : "free", base);
}

int run_gigantic(struct trial *trial)
{
	return alloc_and_free(trial, false) ?: alloc_and_free(trial, true);
}

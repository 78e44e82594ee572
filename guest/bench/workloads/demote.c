// SPDX-License-Identifier: GPL-2.0-only
/* demote: split 1 GiB pages into 2 MiB ones. Its pages are counted in 2 MiB, and rounded up. */
#include "guest/bench/pool.h"
#include "guest/bench/trial.h"

#define PAGES_PER_GIGANTIC 512

int run_demote(struct trial *trial)
{
	int64_t gigantic = (trial->pages + PAGES_PER_GIGANTIC - 1) / PAGES_PER_GIGANTIC;
	int64_t base_2m = pool_size(POOL_2M);
	int64_t base_1g = pool_size(POOL_1G);
	int result;

	trial->pages = (uint32_t)gigantic * PAGES_PER_GIGANTIC;
	if (base_1g < 0 || pool_resize(POOL_1G, base_1g + gigantic) ||
	    pool_expect(POOL_1G, base_1g + gigantic))
		return -1;

	phase_start(trial);
	result = knob_write_number(POOL_1G "demote", gigantic);
	phase_stop(trial);

	if (result || pool_expect(POOL_2M, base_2m + trial->pages))
		return -1;
	phase_report(trial, "demote");
	return 0;
}

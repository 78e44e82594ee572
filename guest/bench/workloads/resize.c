// SPDX-License-Identifier: GPL-2.0-only
/* pool and churn: grow the 2 MiB pool and shrink it back, in one write or in a write a page. */
#include "guest/bench/pool.h"
#include "guest/bench/trial.h"

static int resize_phase(struct trial *trial, const char *phase, int64_t from, int64_t to,
			int64_t step)
{
	int result = 0;

	phase_start(trial);
	for (int64_t size = from; !result && size != to; size += step)
		result = pool_resize(POOL_2M, size + step);
	phase_stop(trial);

	if (result || pool_expect(POOL_2M, to))
		return -1;
	phase_report(trial, phase);
	return 0;
}

static int grow_and_shrink(struct trial *trial, int64_t step)
{
	int64_t base = pool_size(POOL_2M);

	if (base < 0 || resize_phase(trial, "grow", base, base + trial->pages, step))
		return -1;
	return resize_phase(trial, "shrink", base + trial->pages, base, -step);
}

int run_pool(struct trial *trial)
{
	return grow_and_shrink(trial, trial->pages);
}

int run_churn(struct trial *trial)
{
	return grow_and_shrink(trial, 1);
}

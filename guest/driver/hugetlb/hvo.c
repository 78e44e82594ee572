// SPDX-License-Identifier: GPL-2.0-only
#include "core/support.h"
#include "hugetlb/batching.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/hvo.h"
#include "hugetlb/ops.h"
#include "hugetlb/surplus.h"

static struct hook_set *installed;

/* What is needed even with batch=0. If any of it fails, hvo_start() gives the reason. */
void hvo_init(void)
{
	struct reason ignored;

	if (support_check_kernel(&ignored))
		return;

	free_worker_bind(&ignored);
	/* After its flushes HVO frees only vmemmap pages, which no CPU reaches but by its TLB. */
	flush_describe_vmemmap(series.flushers, !support_check_hugetlb(&ignored));
}

int hvo_start(struct reason *why)
{
	int error = batching_bind(why) ?: free_worker_bind(why) ?: series_bind(why);

	if (error)
		return error;

	surplus_bind();
	error = hooks_install(series.hooks, &installed, why);
	if (error)
		return error;

	series_start();
	hvo_set_batching(true);
	return 0;
}

void hvo_stop(void)
{
	/* Work that has begun needs the inner hooks to its end, so they go only after the wait. */
	hvo_set_batching(false);
	hooks_wait_for_wrappers();
	hooks_remove(installed);
	series_stop();
}

void hvo_drain(void)
{
	free_worker_flush();
}

int hvo_enable(struct reason *why)
{
	int error = support_check_enable_hvo(why) ?: hvo_require_batching(why);

	if (!error)
		hvo_set_enabled(true);
	return error;
}

void hvo_disable(void)
{
	hvo_set_enabled(false);
}

/* What a series may leave out. */

void __weak series_start(void)
{
}

void __weak series_stop(void)
{
}

void __weak series_prepare(void)
{
}

int __weak gigantic_start(struct reason *why)
{
	return refuse(why, -EOPNOTSUPP, "this kernel frees 1 GiB pages whole by itself");
}

void __weak gigantic_stop(void)
{
}

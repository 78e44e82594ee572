// SPDX-License-Identifier: GPL-2.0-only
#include "core/features.h"
#include "core/support.h"
#include "hugetlb/batching.h"
#include "hugetlb/deferred_free.h"
#include "hugetlb/hvo.h"
#include "hugetlb/static_key.h"
#include "hugetlb/surplus.h"
#include "hugetlb/workers.h"
#include "hugetlb/zero/fault.h"
#include "hugetlb/zero/new_gigantic.h"

static struct hook_set *installed;

/* If anything here fails, hvo_start() meets the same failure and gives the reason. */
void hvo_init(const struct hugetlb_ops *ops)
{
	struct reason ignored;

	hugetlb_ops = ops;
	if (support_check_kernel(&ignored))
		return;

	deferred_free_bind(&ignored);
	/* After its flushes HVO frees only vmemmap pages, which no CPU reaches but by its TLB. */
	flush_describe_vmemmap(hugetlb_ops->flushers, !support_check_reviewed(&ignored));
}

int hvo_start(struct reason *why)
{
	int error = batching_bind(why) ?: deferred_free_bind(why);

	if (error)
		return error;

	hvo_key_bind();
	surplus_bind();
	error = hugetlb_ops->start(why);
	if (error)
		return error;

	error = hooks_install(hugetlb_ops->hooks, &installed, why);
	if (error)
		hugetlb_ops->stop();
	hvo_set_batching(!error);
	return error;
}

void hvo_stop(void)
{
	/* Work that has begun needs the inner hooks to its end, so they go only after the wait. */
	hvo_set_batching(false);
	hooks_wait_for_wrappers();
	hooks_remove(installed);
	hugetlb_ops->stop();
	hvo_key_drop();
}

void hvo_drain(void)
{
	deferred_free_flush();
}

/*
 * The sysctl as enable_hvo=1 found it. That is kept while the feature is off for another reason,
 * so that a benchmark which sets the sysctl under batch=0 does not change what unloading leaves.
 */
static bool was_enabled;
static bool has_looked;

int hvo_enable(struct reason *why)
{
	int error = support_check_enable_hvo(why) ?: hvo_require_batching(why);

	if (error)
		return error;
	if (!has_looked)
		was_enabled = hvo_is_enabled();
	hvo_set_enabled(true);
	return 0;
}

void hvo_disable(void)
{
	if (!was_enabled)
		hvo_set_enabled(false);
	has_looked = features_get_switch(SWITCH_ENABLE_HVO);
}

static void unhook_workers(void)
{
	new_gigantic_stop();
	if (hugetlb_ops->stop_workers)
		hugetlb_ops->stop_workers();
	fault_hook_put();
}

int hvo_start_workers(struct reason *why)
{
	int error = hvo_require_batching(why) ?: fault_hook_get(why);

	if (error)
		return error;

	error = hugetlb_ops->start_workers(why);
	if (error) {
		fault_hook_put();
		return error;
	}

	new_gigantic_start();
	error = workers_start(why);
	if (error)
		unhook_workers();
	return error;
}

void hvo_stop_workers(void)
{
	/* As in hvo_stop(), a resize that has begun needs the hooks to its end. */
	workers_stop();
	unhook_workers();
}

int hvo_start_gigantic(struct reason *why)
{
	if (!hugetlb_ops->start_gigantic)
		return refuse(why, -EOPNOTSUPP, "this kernel frees 1 GiB pages whole by itself");
	return hvo_require_batching(why) ?: hugetlb_ops->start_gigantic(why);
}

void hvo_stop_gigantic(void)
{
	hugetlb_ops->stop_gigantic();
}

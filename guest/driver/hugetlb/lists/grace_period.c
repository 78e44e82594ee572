// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/batching.h"
#include "hugetlb/isolation.h"
#include "hugetlb/lists/grace_period.h"
#include "hugetlb/static_key.h"
#include "shared/kernel/hooks.h"

static struct hook_set *installed;

/* synchronize_rcu() asks this. The kernel's own rcu_expedite_gp() would answer for every task. */
DEFINE_HOOK(bool, rcu_gp_is_expedited, (void), ())
{
	const struct scope *scope = scope_current();

	return (scope && scope->expedite) || call_original(rcu_gp_is_expedited)();
}

int grace_period_start(struct reason *why)
{
	static const struct hook hooks[] = { HOOK(rcu_gp_is_expedited), {} };

	if (!hvo_key_exists())
		return 0;
	return isolation_bind(why) ?: hooks_install(HOOK_TABLES(hooks), &installed, why);
}

void grace_period_stop(void)
{
	if (hvo_key_exists())
		hooks_remove(installed);
}

void remapping_begin(struct scope *scope, struct hstate *h, unsigned int pages)
{
	hvo_key_hold();
	scope_open(scope, SCOPE_REMAP, h);
	/* Beside the work on a longer list, an ordinary grace period hardly counts. */
	scope->expedite = hvo_key_exists() && pages <= batch_limit(h) &&
			  cpumask_subset(cpu_online_mask, background_cpus());
}

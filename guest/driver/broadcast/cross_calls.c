// SPDX-License-Identifier: GPL-2.0-only
#include <linux/rculist.h>

#include "broadcast/cross_calls.h"
#include "shared/kernel/hooks.h"

static LIST_HEAD(filters);
static struct hook_set *installed;

/* Returns true if a filter has made the call. */
static bool apply_filter(struct cross_call *call)
{
	const struct cross_call_filter *filter;
	bool made = false;

	rcu_read_lock();
	list_for_each_entry_rcu(filter, &filters, link)
	{
		if (filter->address == (unsigned long)call->function) {
			made = filter->handle(call);
			break;
		}
	}
	rcu_read_unlock();
	return made;
}

DEFINE_HOOK(void, on_each_cpu_cond_mask,
	    (smp_cond_func_t condition, smp_call_func_t function, void *argument, bool wait,
	     const struct cpumask *cpus),
	    (condition, function, argument, wait, cpus))
{
	struct cross_call call = { condition, function, argument, cpus };

	if (!wait || !apply_filter(&call))
		call_original(on_each_cpu_cond_mask)(call.condition, function, argument, wait,
						     cpus);
}

static const struct hook hooks[] = { HOOK(on_each_cpu_cond_mask), {} };

int cross_calls_add_filter(struct cross_call_filter *filter, struct reason *why)
{
	int error = symbol_find(filter->function, &filter->address, why);

	if (!error && list_empty(&filters))
		error = hooks_install(HOOK_TABLES(hooks), &installed, why);
	if (!error)
		list_add_rcu(&filter->link, &filters);
	return error;
}

void cross_calls_remove_filter(struct cross_call_filter *filter)
{
	list_del_rcu(&filter->link);
	synchronize_rcu();
	if (list_empty(&filters))
		hooks_remove(installed);
}

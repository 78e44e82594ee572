// SPDX-License-Identifier: GPL-2.0-only
#include "broadcast/cross_calls.h"

#include "shared/kernel/hooks.h"

/* Written by the features' starts and stops, which run one at a time. */
static unsigned long claimed[SPARE_KINDS];
static unsigned int claims;
static struct hook_set *installed;

static bool is_claimed(enum spare_kind kind, const struct cross_call *call)
{
	/* Pairs with the claim, so that a handler finds what its feature has set up. */
	return smp_load_acquire(&claimed[kind]) == (unsigned long)call->function;
}

static bool handle(struct cross_call *call)
{
	if (is_claimed(SPARE_MM, call))
		return spare_mm_handle(call);
	if (is_claimed(SPARE_KERNEL, call))
		return spare_kernel_handle(call);
	return is_claimed(SPARE_TEXT, call) && spare_text_handle(call);
}

DEFINE_HOOK(void, on_each_cpu_cond_mask,
	    (smp_cond_func_t condition, smp_call_func_t function, void *argument, bool wait,
	     const struct cpumask *cpus),
	    (condition, function, argument, wait, cpus))
{
	struct cross_call call = { condition, function, argument, cpus };

	if (!wait || !handle(&call))
		call_original(on_each_cpu_cond_mask)(call.condition, function, argument, wait,
						     cpus);
}

static const struct hook hooks[] = { HOOK(on_each_cpu_cond_mask), {} };

int cross_calls_claim(enum spare_kind kind, const char *function, struct reason *why)
{
	unsigned long address;
	int error = symbol_find(function, &address, why);

	if (!error && !claims)
		error = hooks_install(HOOK_TABLES(hooks), &installed, why);
	if (error)
		return error;

	claims++;
	/* Pairs with is_claimed(). */
	smp_store_release(&claimed[kind], address);
	return 0;
}

void cross_calls_release(enum spare_kind kind)
{
	WRITE_ONCE(claimed[kind], 0);
	if (!--claims)
		hooks_remove(installed);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Turns batching on and off, and holds the static key. */
#include <linux/jump_label.h>
#include <linux/mutex.h>

#include "hugetlb/batching.h"
#include "hugetlb/free_worker.h"
#include "hugetlb/hvo.h"
#include "hugetlb/vmemmap.h"

spinlock_t *pool_lock;

static const bool *sysctl_enabled;
static struct hook_set *installed;
static bool batching;

static DEFINE_MUTEX(key_lock);
static bool key_held;

static struct code_range flush_callers[ARRAY_SIZE(series.flush_callers)];

bool hvo_is_batching(void)
{
	/* Pairs with hvo_start(): a wrapper that sees true finds every hook in place. */
	return smp_load_acquire(&batching);
}

bool hvo_is_enabled(void)
{
	return READ_ONCE(*sysctl_enabled);
}

void hvo_hold_key(void)
{
	/* Pairs with the release below: a task that sees true finds the text patched. */
	if (smp_load_acquire(&key_held))
		return;

	mutex_lock(&key_lock);
	if (!key_held) {
		static_branch_inc(&hugetlb_optimize_vmemmap_key);
		smp_store_release(&key_held, true);
	}
	mutex_unlock(&key_lock);
}

void hvo_init(void)
{
	struct reason ignored;

	/* For hvo_drain(). If this fails, hvo_start() fails too, and gives the reason. */
	if (!support_check_kernel(&ignored))
		free_worker_bind(&ignored);
}

int hvo_start(struct reason *why)
{
	static const struct symbol variables[] = {
		KERNEL_VARIABLE("hugetlb_lock", pool_lock),
		KERNEL_VARIABLE("vmemmap_optimize_enabled", sysctl_enabled),
	};
	int error = support_check_hugetlb(why);

	error = error ?: symbols_bind(variables, ARRAY_SIZE(variables), why);
	error = error ?: free_worker_bind(why);
	error = error ?: vmemmap_bind(why);
	error = error ?: series_bind(why);
	error = error ?: hooks_install(series.hooks, series.hook_count, &installed, why);
	if (error)
		return error;

	smp_store_release(&batching, true);
	return 0;
}

void hvo_stop(void)
{
	/* Work that has begun needs the inner hooks to its end, so they go only after the wait. */
	WRITE_ONCE(batching, false);
	hooks_wait_for_wrappers();
	hooks_remove(installed);
	series_drain();

	/* No wrapper can take the reference any more, so this needs no lock. */
	if (key_held)
		static_branch_dec(&hugetlb_optimize_vmemmap_key);
	key_held = false;
}

void hvo_drain(void)
{
	free_worker_flush();
	series_drain();
}

void hvo_find_flush_callers(void)
{
	struct reason ignored;

	/* The flushes of a function that is not found go on using IPIs. */
	for (size_t i = 0; i < ARRAY_SIZE(flush_callers); i++)
		if (series.flush_callers[i])
			symbol_find_code(series.flush_callers[i], &flush_callers[i], &ignored);
}

bool hvo_is_flush_caller(unsigned long return_address)
{
	for (size_t i = 0; i < ARRAY_SIZE(flush_callers); i++)
		if (return_address > flush_callers[i].start &&
		    return_address < flush_callers[i].end)
			return true;
	return false;
}

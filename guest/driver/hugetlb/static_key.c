// SPDX-License-Identifier: GPL-2.0-only
#include <linux/jump_label.h>
#include <linux/mutex.h>

#include "hugetlb/static_key.h"
#include "shared/kernel/symbols.h"

static struct static_key *key;

/* Lets only one of several tasks take the reference. */
static DEFINE_MUTEX(key_lock);
static bool key_is_held;

void hvo_key_bind(void)
{
	static const struct symbol variable = KERNEL_VARIABLE("hugetlb_optimize_vmemmap_key", key);
	struct reason ignored;

	symbols_bind(&variable, 1, &ignored);
}

bool hvo_key_exists(void)
{
	return key;
}

void hvo_key_hold(void)
{
	/* Pairs with the release below: a task that sees true finds the text patched. */
	if (!key || smp_load_acquire(&key_is_held))
		return;

	mutex_lock(&key_lock);
	if (!key_is_held) {
		static_key_slow_inc(key);
		smp_store_release(&key_is_held, true);
	}
	mutex_unlock(&key_lock);
}

void hvo_key_drop(void)
{
	if (key_is_held)
		static_key_slow_dec(key);
	key_is_held = false;
}

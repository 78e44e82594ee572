// SPDX-License-Identifier: GPL-2.0-only
/*
 * spare=walk. Before it reuses a page table, the kernel waits for any CPU that may be walking it
 * with interrupts off. That broadcast flushes nothing, and a CPU that is asleep walks nothing, so
 * sparing the sleepers needs no hypercall.
 */
#include "shared/kernel/hooks.h"
#include "core/support.h"
#include "broadcast/sleepers.h"
#include "broadcast/spare.h"

static struct hook_set *installed;

/* A CPU that takes the IPI had interrupts on, and so has ended any such walk. */
static void leave_page_walk(void *unused)
{
}

DEFINE_HOOK(void, tlb_remove_table_sync_one, (void), ())
{
	if (!broadcast_sparing_sleepers(BROADCAST_WALK, NULL, leave_page_walk, NULL))
		call_original(tlb_remove_table_sync_one)();
}

static const struct hook hooks[] = { HOOK(tlb_remove_table_sync_one), {} };

int spare_walk_start(struct reason *why)
{
	return support_check_kernel(why) ?: hooks_install(HOOK_TABLES(hooks), &installed, why);
}

void spare_walk_stop(void)
{
	hooks_remove(installed);
}

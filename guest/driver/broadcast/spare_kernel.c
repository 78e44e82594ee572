// SPDX-License-Identifier: GPL-2.0-only
/*
 * spare=kernel: idle CPUs sleep through flushes of kernel addresses. Most of those pass the hooks
 * in flush.c. The exception is set_memory_*(), which flushes a few pages by a cross call of its
 * own. Linux 6.18 to 7.0 lack that cross call, and need no filter.
 */
#include "broadcast/cross_calls.h"
#include "broadcast/flush.h"
#include "broadcast/sleepers.h"
#include "broadcast/spare.h"
#include "shared/kernel/symbols.h"

static bool handle_set_memory(struct cross_call *call)
{
	/* The list of pages is private to the kernel, so the sleepers lose their whole TLB. */
	return is_broadcast(call) && broadcast_sparing_sleepers(BROADCAST_KERNEL, FULL_FLUSH,
								call->function, call->argument);
}

static struct cross_call_filter filter = { "__cpa_flush_tlb", handle_set_memory };
static bool has_filter;

int spare_kernel_start(struct reason *why)
{
	int error;

	has_filter = symbol_exists(filter.function);
	error = has_filter ? cross_calls_add_filter(&filter, why) : 0;
	if (!error)
		flush_take_every_flush(true);
	return error;
}

void spare_kernel_stop(void)
{
	flush_take_every_flush(false);
	if (has_filter)
		cross_calls_remove_filter(&filter);
}

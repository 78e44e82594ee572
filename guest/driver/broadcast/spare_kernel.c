// SPDX-License-Identifier: GPL-2.0-only
/*
 * spare=kernel. flush.c has the hooks on the kernel's two flush functions. That leaves set_memory_*(),
 * which flushes a few pages with a broadcast of its own.
 */
#include "broadcast/cross_calls.h"
#include "broadcast/flush.h"
#include "broadcast/sleepers.h"
#include "broadcast/spare.h"

bool spare_kernel_handle(struct cross_call *call)
{
	/* Which pages it flushes is private to the kernel, so the sleepers lose all of theirs. */
	return is_broadcast(call) &&
	       broadcast_sparing_sleepers(SPARE_KERNEL, FULL_FLUSH, call->function, call->argument);
}

int spare_kernel_start(struct reason *why)
{
	int error = cross_calls_claim(SPARE_KERNEL, "__cpa_flush_tlb", why);

	if (!error)
		flush_take_every_flush(true);
	return error;
}

void spare_kernel_stop(void)
{
	flush_take_every_flush(false);
	cross_calls_release(SPARE_KERNEL);
}

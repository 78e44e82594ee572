/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Several features change what on_each_cpu() does with one function or another. A function can
 * have only one hook, so they share this one.
 */
#ifndef PVFLUSH_CROSS_CALLS_H
#define PVFLUSH_CROSS_CALLS_H

#include <linux/smp.h>

#include "broadcast/choice.h"

/* The arguments of on_each_cpu_cond_mask(), for a caller that waits. */
struct cross_call {
	smp_cond_func_t condition;
	smp_call_func_t function;
	void *argument;
	const struct cpumask *cpus;
};

/* From now on, calls of the kernel's @function go to the handler of @kind. */
int cross_calls_claim(enum spare_kind kind, const char *function, struct reason *why);
/* The handler may still be running. */
void cross_calls_release(enum spare_kind kind);

/* The handlers. True if the call has been made; if not, the kernel makes it as @call then says. */
bool spare_kernel_handle(struct cross_call *call);
bool spare_text_handle(struct cross_call *call);
bool spare_mm_handle(struct cross_call *call);

static inline bool is_broadcast(const struct cross_call *call)
{
	return !call->condition && call->cpus == cpu_online_mask;
}

#endif

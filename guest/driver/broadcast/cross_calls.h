/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A cross call is a call of on_each_cpu() or one of its variants: it runs a function on other CPUs,
 * by IPI. All of them pass on_each_cpu_cond_mask(), which can have only one hook. So features share
 * that hook, and each registers a filter for the cross calls of one kernel function.
 *
 * The hook is in place only while there is a filter. A cross call whose sender does not wait for
 * the other CPUs is never filtered.
 */
#ifndef PVFLUSH_CROSS_CALLS_H
#define PVFLUSH_CROSS_CALLS_H

#include <linux/list.h>
#include <linux/smp.h>

#include "shared/kernel/reason.h"

/* The arguments of on_each_cpu_cond_mask(). */
struct cross_call {
	smp_cond_func_t condition;
	smp_call_func_t function;
	void *argument;
	const struct cpumask *cpus;
};

struct cross_call_filter {
	/* The kernel function that the other CPUs are to run. */
	const char *function;
	/*
	 * Returns true if it has made the call itself. Otherwise the kernel makes the call, with
	 * @call->condition as the handler has left it. The handler must not sleep.
	 */
	bool (*handle)(struct cross_call *call);

	/* Private to cross_calls.c. */
	unsigned long address;
	struct list_head link;
};

/* These two sleep, and are for the starts and stops of features, which run one at a time. */
int cross_calls_add_filter(struct cross_call_filter *filter, struct reason *why);
/* Returns once the handler is no longer running. */
void cross_calls_remove_filter(struct cross_call_filter *filter);

/* Whether @call goes to every CPU. */
static inline bool is_broadcast(const struct cross_call *call)
{
	return !call->condition && call->cpus == cpu_online_mask;
}

#endif

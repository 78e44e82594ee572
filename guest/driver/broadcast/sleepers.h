/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A broadcast runs a function on every CPU, by IPI. A sleeper is a CPU that is idle, and not in an
 * interrupt. This part makes broadcasts that leave sleepers asleep, and still wait, as the kernel's
 * do, for every CPU that has interrupts off. docs/design.md has the argument.
 */
#ifndef PVFLUSH_SLEEPERS_H
#define PVFLUSH_SLEEPERS_H

#include <linux/mm.h>
#include <linux/smp.h>

/* Says which counters a broadcast raises. */
enum broadcast_kind {
	BROADCAST_KERNEL,
	BROADCAST_WALK,
	BROADCAST_TEXT,
};

/* Kernel addresses [start, end). */
struct flush {
	unsigned long start;
	unsigned long end;
};

/* The kernel's default limit, above which it flushes the whole TLB rather than page by page. */
#define RANGE_CEILING (33 * PAGE_SIZE)

static inline bool flush_is_full(const struct flush *flush)
{
	return flush->end == ULONG_MAX || flush->end - flush->start > RANGE_CEILING;
}

#define FULL_FLUSH (&(const struct flush){ 0, ULONG_MAX })

int sleepers_init(void);
void sleepers_exit(void);

/*
 * Has the host flush the CPUs of @named, other than this one. The host may drop their whole TLB,
 * and does not wait for them to have interrupts on. Call with preemption off. Returns false on
 * failure.
 */
bool flush_by_hypercall(const struct cpumask *named, const struct flush *flush);

/*
 * Does what on_each_cpu(@function, @argument, true) does, but CPUs that are asleep get @flush from
 * the host in place of the call, or nothing if @flush is NULL. Returns false if no CPU could be
 * spared: then @function has not run, and the caller must broadcast. Call in task context.
 */
bool broadcast_sparing_sleepers(enum broadcast_kind kind, const struct flush *flush,
				smp_call_func_t function, void *argument);

#endif

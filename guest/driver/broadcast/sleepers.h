/* SPDX-License-Identifier: GPL-2.0-only */
/* Broadcasts that leave sleeping CPUs asleep. docs/broadcasts.md has the argument. */
#ifndef PVFLUSH_SLEEPERS_H
#define PVFLUSH_SLEEPERS_H

#include <linux/smp.h>

#include "broadcast/choice.h"

/* Kernel addresses [start, end). */
struct flush {
	unsigned long start;
	unsigned long end;
};

/* Above this the kernel, too, flushes the whole TLB in place of one page after another. */
#define RANGE_CEILING (33 * PAGE_SIZE)

static inline bool flush_is_full(const struct flush *flush)
{
	return flush->end == ULONG_MAX || flush->end - flush->start > RANGE_CEILING;
}

#define FULL_FLUSH (&(const struct flush){ 0, ULONG_MAX })

int sleepers_init(void);
void sleepers_exit(void);

/* Has the VMM flush the CPUs of @named, other than this one. Preemption is off. */
bool flush_by_hypercall(const struct cpumask *named, const struct flush *flush);

/*
 * Does what on_each_cpu(@function, @argument, true) does, but CPUs that are asleep get @flush from
 * the VMM in place of the call, or nothing if that is NULL. False if nobody could be spared: then
 * the caller has yet to broadcast.
 */
bool broadcast_sparing_sleepers(enum spare_kind kind, const struct flush *flush,
				smp_call_func_t function, void *argument);

#endif

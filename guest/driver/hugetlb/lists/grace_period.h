/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kernel that has HVO's static key also waits for an RCU grace period before each remapping,
 * which takes longer than all the rest of a small batch. An expedited grace period gives the same
 * guarantee sooner, and leaves idle CPUs asleep, but interrupts busy ones. So only the batch's own
 * grace period is expedited, and only on a machine that has no isolated CPU. rcupdate.rcu_normal=1
 * prevents it too.
 */
#ifndef PVFLUSH_GRACE_PERIOD_H
#define PVFLUSH_GRACE_PERIOD_H

#include "hugetlb/scope.h"
#include "shared/kernel/reason.h"

/* Neither does anything on a kernel that remaps without a grace period. */
int grace_period_start(struct reason *why);
void grace_period_stop(void);

/* Call this before the kernel remaps @pages huge pages, and close @scope afterwards. Sleeps. */
void remapping_begin(struct scope *scope, struct hstate *h, unsigned int pages);

#endif

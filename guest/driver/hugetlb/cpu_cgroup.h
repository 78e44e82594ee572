/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What the current task's cgroups have to say about CPU time that other tasks spend for it.
 * A kernel without CONFIG_CFS_BANDWIDTH has no quotas, and nothing is added to its usage either.
 */
#ifndef PVFLUSH_CPU_CGROUP_H
#define PVFLUSH_CPU_CGROUP_H

#include <linux/types.h>

#include "shared/kernel/reason.h"

int cpu_cgroup_bind(struct reason *why);

/* Whether cpu.max or cpu.cfs_quota_us limits the task's cgroup, or any cgroup above it. */
bool cpu_cgroup_has_quota(void);

/* Adds to the usage that cpu.stat shows, in version 2 of cgroups. No quota is used up. */
void cpu_cgroup_add_usage(u64 nanoseconds);

#endif

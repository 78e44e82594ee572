/* SPDX-License-Identifier: GPL-2.0-only */
/* Which CPUs an administrator has set aside, and the driver must not disturb. */
#ifndef PVFLUSH_ISOLATION_H
#define PVFLUSH_ISOLATION_H

#include <linux/cpumask.h>

#include "shared/kernel/reason.h"

int isolation_bind(struct reason *why);

/*
 * The CPUs on which the kernel runs its own background work. That leaves out those of isolcpus= and
 * nohz_full=, those of isolated cpuset partitions (from Linux 6.8 on), and any that were taken out
 * of /sys/devices/virtual/workqueue/cpumask. The mask can change while it is read.
 */
const struct cpumask *background_cpus(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The switches that a benchmark changes: the driver's parameters, the overcommit limits, and the
 * sysctls for HVO and for scheduler statistics. switches_save() must come before all other calls.
 */
#ifndef GUEST_BENCH_SWITCHES_H
#define GUEST_BENCH_SWITCHES_H

#include "shared/lib/error.h"
#include "shared/protocol/catalogue.h"

#define SCHEDSTATS_SWITCH "/proc/sys/kernel/sched_schedstats"

void switches_save(void);

/* Sets the driver's switches for @mode, and the HVO sysctl as @workload needs it in that mode. */
int switches_enter_mode(enum mode mode, const struct workload *workload, struct error *error);
/* Sets hypercall=1, and returns whether the driver then flushes by any hypercall. */
bool switches_try_hypercall(void);
/* Sets a parameter of the driver. Does nothing without the driver, or if the driver lacks it. */
int switches_set_optional(const char *name, bool on, struct error *error);
bool driver_feature_is_on(const char *name);
/* Fails rather than turn HVO on in a kernel whose own HVO is broken. */
int switches_set_hvo(bool on, struct error *error);

/*
 * Writes back the saved value of each changed switch whose path matches the shell pattern, and
 * reads it again. Fails, naming each switch and both values, if any still differs.
 */
int switches_restore(const char *pattern, struct error *error);

#endif

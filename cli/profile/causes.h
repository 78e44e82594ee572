/* SPDX-License-Identifier: GPL-2.0-only */
/* From the kernel's function names to causes in a user's words. */
#ifndef CLI_PROFILE_CAUSES_H
#define CLI_PROFILE_CAUSES_H

#include "cli/profile/recorder.h"

enum cause_id {
	CAUSE_HVO,
	CAUSE_USER_FLUSH,
	CAUSE_KERNEL_FLUSH,
	CAUSE_TEXT,
	CAUSE_WALK,
	CAUSE_WAKE_UP,
	CAUSE_RESCHEDULE,
	CAUSE_MEMBARRIER,
	CAUSE_RCU,
	CAUSE_IO,
	CAUSE_PERF,
	CAUSE_OTHER,
	CAUSE_COUNT
};

struct cause {
	const char *name;
	const char *functions; /* that its targets run: shell patterns between bars */
	const char *spare; /* its word in the driver's spare=LIST, or NULL */
	const char *why_needed; /* where the driver has no switch */
};

extern const struct cause causes[CAUSE_COUNT];

enum cause_id cause_of(const struct sender *sender);
/* How many of these IPIs of HVO the driver's batching would avoid. */
uint64_t cause_batchable(const struct sender *sender);

#endif

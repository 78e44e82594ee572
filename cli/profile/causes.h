/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Sorts IPIs into causes that a user knows, by the function that their targets were asked to run
 * and by the sender's stack. What matches nothing else is CAUSE_OTHER.
 */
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
	const char *functions; /* what the targets run: shell patterns, separated by "|" */
	const char *spare; /* its word in the driver's spare=LIST, or NULL */
	const char *why_needed; /* why these IPIs must stay; NULL if a switch can help */
};

extern const struct cause causes[CAUSE_COUNT];

enum cause_id cause_of(const struct sender *sender);
/* How many of these IPIs of HVO the driver's batching would avoid. */
uint64_t cause_batchable(const struct sender *sender);

#endif

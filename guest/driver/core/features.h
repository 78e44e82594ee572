/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parts of the driver that can be on or off. Each follows switches, which are module
 * parameters. One that the kernel or the VMM cannot support stays off, and keeps the reason.
 */
#ifndef PVFLUSH_FEATURES_H
#define PVFLUSH_FEATURES_H

#include "shared/kernel/reason.h"

enum feature_switch {
	SWITCH_HYPERCALL,
	SWITCH_BATCH,
	SWITCH_DISCARD,
	SWITCH_ENABLE_HVO,
	SWITCH_HYPERV,
	SWITCH_COUNT
};

/* Features start in this order, and stop in the reverse. */
enum feature_id {
	FEATURE_HYPERV,
	FEATURE_FLUSH,
	FEATURE_SPARE_KERNEL,
	FEATURE_SPARE_WALK,
	FEATURE_SPARE_TEXT,
	FEATURE_SPARE_MM,
	FEATURE_HVO,
	FEATURE_PARALLEL,
	FEATURE_GIGANTIC,
	FEATURE_POPULATE,
	FEATURE_DISCARD,
	FEATURE_ENABLE_HVO,
	FEATURE_COUNT
};

/* All NULL for a feature that needs hugetlb code, in a build that has none. */
struct feature_ops {
	/* A start that fails leaves nothing behind, and may be tried again. */
	int (*start)(struct reason *why);
	void (*stop)(void);
	/* Optional, for a feature with a parameter of its own. If false, it fills in @why. */
	bool (*is_chosen)(enum feature_id id, struct reason *why);
	/* Optional, and called whether the feature is on or not: at load, and by features_drain(). */
	void (*init)(void);
	void (*drain)(void);
};

void features_init(const struct feature_ops ops[FEATURE_COUNT]);
void features_exit(void);

/* Returns once the features follow what is_chosen() now says. */
void features_reconsider(void);

/* Waits for deferred work. */
void features_drain(void);

bool features_get_switch(enum feature_switch which);
const char *feature_name(enum feature_id id);

/* Fills in @why if the feature is off. */
bool feature_is_on(enum feature_id id, struct reason *why);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A feature is a part of the driver that can be on or off. A switch is a module parameter that
 * features follow. A feature is on if its switches are on, no livepatch is loaded, the features
 * that it needs are on, and its start has succeeded. Otherwise it keeps the reason for sysfs.
 *
 * An update stops and starts features until that holds. There is one at load, at each write to a
 * switch, and at each features_reconsider(). Updates run one at a time, and can take as long as a
 * resize of a pool, since a stop waits for the work in progress.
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
	SWITCH_HOST_MODULE,
	SWITCH_ZERO_ONCE,
	SWITCH_PREZERO,
	SWITCH_COUNT
};

/* Features start in this order, and stop in the reverse. */
enum feature_id {
	FEATURE_FLUSH,
	FEATURE_HOST_MODULE,
	FEATURE_HYPERV,
	FEATURE_SPARE_KERNEL,
	FEATURE_SPARE_WALK,
	FEATURE_SPARE_TEXT,
	FEATURE_SPARE_MM,
	FEATURE_HVO,
	FEATURE_WORKERS,
	FEATURE_GIGANTIC,
	FEATURE_ZERO_ONCE,
	FEATURE_POPULATE,
	FEATURE_DISCARD,
	FEATURE_ENABLE_HVO,
	FEATURE_OPTIMIZE_POOL,
	FEATURE_PREZERO,
	FEATURE_COUNT
};

/* All NULL for a feature that needs hugetlb code, in a build that has none. */
struct feature_ops {
	/* A start that fails leaves nothing behind, and may be tried again. */
	int (*start)(struct reason *why);
	/* Optional, for a feature that has something to undo. */
	void (*stop)(void);
	/* Optional, for a feature with a parameter of its own. If false, it fills in @why. */
	bool (*is_chosen)(enum feature_id id, struct reason *why);
	/* Optional, for feature_is_refused(), where one switch does not tell what the user wants. */
	bool (*is_asked_for)(enum feature_id id);
	/*
	 * Optional: true if what the start relied on has changed, so that it has to be made again.
	 */
	bool (*must_restart)(void);
	/*
	 * Optional, and called whether the feature is on or not: at load, and by features_drain().
	 */
	void (*init)(void);
	void (*drain)(void);
};

void features_init(const struct feature_ops ops[FEATURE_COUNT]);
void features_exit(void);

/* Makes an update, after a change that the features depend on. Not from their own operations. */
void features_reconsider(void);

/* Waits for the features' deferred work. */
void features_drain(void);

/* These four never wait for an update. */
bool features_get_switch(enum feature_switch which);
const char *feature_name(enum feature_id id);

/* Fills in @why if the feature is off. */
bool feature_is_on(enum feature_id id, struct reason *why);

/* True if the feature is off, although the user has changed a parameter in order to have it. */
bool feature_is_refused(enum feature_id id);

#endif

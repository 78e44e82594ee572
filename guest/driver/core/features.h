/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The parts of the driver that can be on or off. Each follows switches, and one that the
 * kernel or the VMM cannot support stays off and keeps the reason.
 */
#ifndef PVFLUSH_FEATURES_H
#define PVFLUSH_FEATURES_H

#include "core/reason.h"

enum feature_switch {
	SWITCH_HYPERCALL,
	SWITCH_BATCH,
	SWITCH_DISCARD,
	SWITCH_COUNT
};

/* Features start in this order, and stop in the reverse. */
enum feature_id {
	FEATURE_FLUSH,
	FEATURE_HVO,
	FEATURE_GIGANTIC,
	FEATURE_POPULATE,
	FEATURE_DISCARD,
	FEATURE_COUNT
};

void features_init(void);
void features_exit(void);

/* Returns once the features follow the switch. Before features_init() it only takes note. */
void features_set_switch(enum feature_switch which, bool on);
bool features_get_switch(enum feature_switch which);

const char *feature_name(enum feature_id id);

/* Fills in @why if the feature is off. */
bool feature_is_on(enum feature_id id, struct reason *why);

#endif

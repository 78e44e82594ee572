/* SPDX-License-Identifier: GPL-2.0-only */
/* The parameter spare, which chooses the broadcasts that idle CPUs sleep through. */
#ifndef PVFLUSH_CHOICE_H
#define PVFLUSH_CHOICE_H

#include "core/features.h"

/* In the order of their features and their counters. */
enum spare_kind {
	SPARE_KERNEL,
	SPARE_WALK,
	SPARE_TEXT,
	SPARE_MM,
	SPARE_KINDS
};

/* For the features of those kinds. Fills in @why if the answer is no. */
bool spare_is_chosen(enum feature_id feature, struct reason *why);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The module parameter spare, which lists the kinds of broadcast that idle CPUs may sleep through.
 * Each kind is one of the four features FEATURE_SPARE_*. A write returns once they follow it.
 *
 * The default, "auto", chooses nothing on a kernel whose code has not been reviewed. On others
 * it chooses walk, and also kernel if the hypercall is cheaper than IPIs.
 */
#ifndef PVFLUSH_CHOICE_H
#define PVFLUSH_CHOICE_H

#include "core/features.h"

/* Whether the user has asked for @feature by its own word, or by "all". */
bool spare_names(enum feature_id feature);

/* The is_chosen() operation of the four features: named, or included by "auto". */
bool spare_is_chosen(enum feature_id feature, struct reason *why);

#endif

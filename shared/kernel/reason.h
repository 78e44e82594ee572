/* SPDX-License-Identifier: GPL-2.0-only */
/* A function that can refuse takes a struct reason, and fills it in only when it refuses. */
#ifndef PVFLUSH_REASON_H
#define PVFLUSH_REASON_H

#include <linux/kernel.h>

/* Why something is off: one line for sysfs and the kernel log. */
struct reason {
	char text[160];
};

/* Fills in @why and evaluates to @error, for "return refuse(...)". */
#define refuse(why, error, ...) (snprintf((why)->text, sizeof((why)->text), __VA_ARGS__), (error))

#endif

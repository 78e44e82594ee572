/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * How well a module knows the code of the running kernel.
 *
 * The standing is settled when the module is built, from the fingerprint of the kernel's files (see
 * identify_kernel.sh). It holds only while the code that runs has the build ids of those files.
 *
 * This part gives the module its parameters force= and qualified=, and the fields of modinfo that
 * tell the standing before a reboot.
 */
#ifndef PVFLUSH_STANDING_H
#define PVFLUSH_STANDING_H

#include <linux/module.h>

#include "shared/kernel/reason.h"

enum standing_need {
	STANDING_PASSED, /* a pass of "pvflush qualify" does as well as a review */
	STANDING_REVIEWED, /* for what that test cannot show */
};

/*
 * Call this before any other function here. @passed is called, and may sleep, each time that
 * qualified= is written. A pass is never taken back. Once standing_unwatch() has returned, no call
 * of @passed is in progress, and none follows.
 */
void standing_watch(void (*passed)(void));
void standing_unwatch(void);

/* Returns 0, or an error with the reason. It takes no account of force=1. */
int standing_check(enum standing_need need, struct reason *why);

/* Whether this kernel's code has been reviewed. Neither a pass nor force=1 makes this true. */
bool standing_is_checked(void);

/* Whether force=1 waives the standing. Prototypes and layouts must match even then. */
bool standing_is_forced(void);

/* One of identify_kernel.sh's words, or "qualified". */
const char *standing_name(void);

bool standing_is_for_running_release(void);

/* Whether @module is one whose file went into the fingerprint. The caller keeps it loaded. */
bool standing_covers_module(const struct module *module);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tells a module that hooks the kernel when to step aside for livepatches. The rule is that no hook
 * may be in place while any livepatch module is loaded, whatever that module patches:
 *
 * - A livepatch of a hooked function would fail, since ftrace redirects a function only once.
 * - A livepatch of code that a wrapper skips, or does in its own way, would load and have no
 *   effect.
 * - Those two cannot be told from other livepatches. A livepatch names its functions only when it
 *   applies itself, which is too late, and a fix to inlined code is filed under the callers' names.
 *
 * A livepatch that is disabled still counts until its module is removed.
 */
#ifndef PVFLUSH_LIVEPATCH_H
#define PVFLUSH_LIVEPATCH_H

#include "shared/kernel/reason.h"

/*
 * Call this before the first hook is installed, and livepatch_unwatch() after
 * hooks_wait_until_unused().
 *
 * @changed is called when a livepatch module arrives, before its init function runs, and when one
 * leaves or fails to load. If livepatch_check_absent() then fails, @changed must remove every hook
 * before it returns. So the lock under which hooks are installed must also cover that check.
 *
 * Calls of @changed come one at a time, and may sleep. They may run inside the module notifier, without
 * klp_mutex or module_mutex. So @changed must not wait for anything that loads a module or
 * registers a module notifier, as these two functions do.
 */
void livepatch_watch(void (*changed)(void));
void livepatch_unwatch(void);

/* Returns 0 if no livepatch is loaded. Otherwise -EBUSY, with a reason that names one. */
int livepatch_check_absent(struct reason *why);

#endif

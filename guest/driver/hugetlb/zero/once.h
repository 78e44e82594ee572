/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The feature zero_once. With init_on_alloc, the kernel zeroes a huge page when the pool gets it,
 * and again for its first user. This feature has the second zeroing skipped; marks.h has the rules.
 *
 * init_on_alloc alone proves nothing, since a kernel may exempt huge pages. So the driver adds
 * __GFP_ZERO to the kernel's request for each new page. Without init_on_alloc that would slow a grow
 * down, so the driver then leaves new pages alone, and only pages that it has zeroed are skipped.
 */
#ifndef PVFLUSH_ONCE_H
#define PVFLUSH_ONCE_H

#include "shared/kernel/reason.h"

int zero_once_start(struct reason *why);
void zero_once_stop(void);

#endif

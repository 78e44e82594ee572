/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A new page that is held back for a batch, or a page on loan, is a huge page that is neither free
 * nor in use. The kernel expects that state to pass at once. memory_failure() and
 * soft_offline_page() give up on such a page, and its mark is lost if the head's struct page has
 * just been copied. Memory offlining spins, or fails. So they wait until the batches in progress
 * have ended, and those end as soon as they can.
 */
#ifndef PVFLUSH_HOLD_H
#define PVFLUSH_HOLD_H

#include "shared/kernel/hooks.h"

extern const struct hook hold_hooks[];

/* Call before the first page of a batch is held back. If this fails, the page cannot be batched. */
bool hold_try_begin(void);
void hold_end(void);

/* True if someone waits in hold_forbid(). The batch should then take no further page. */
bool hold_must_end(void);

/*
 * Lets no batch begin until hold_allow(), and waits for those that have. If @interruptible, a
 * signal ends the wait early.
 */
void hold_forbid(bool interruptible);
void hold_allow(void);

#endif

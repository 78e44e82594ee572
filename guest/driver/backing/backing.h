/* SPDX-License-Identifier: GPL-2.0-only */
/* Tells the host which huge pages need memory behind them (populate), and which do not (discard). */
#ifndef PVFLUSH_BACKING_H
#define PVFLUSH_BACKING_H

#include "shared/kernel/reason.h"
#include "shared/abi/pvflush_abi.h"
#include "shared/abi/pvflush_pin.h"

/*
 * Has the VMM carry out @type, a POPULATE or DISCARD that it serves, on memory that the caller
 * owns. Interrupts are served between the VMM's time slices. Returns 0, -ENOMEM or -EIO; with
 * @may_sleep, a fatal signal ends a populate with -EINTR.
 */
int backing_submit(enum pvflush_op_type type, const struct pvflush_extent *extents, size_t count,
		   bool may_sleep);

int populate_start(struct reason *why);
void populate_stop(void);

/* backing_submit(), or -ENODEV while the feature is off. Sleeps. */
int populate_extents(const struct pvflush_extent *extents, size_t count);

/* The memory at @address is no longer backed. */
void populate_forget(phys_addr_t address);

int discard_start(struct reason *why);
void discard_stop(void);

#endif

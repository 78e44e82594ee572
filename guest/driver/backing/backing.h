/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The features populate and discard. They tell the VMM which huge pages are about to need host memory
 * behind them, and which need it no longer. Populating saves a host fault for each small page of a
 * 1 GiB page. Discarding gives the host back the memory of pages that leave the pool.
 */
#ifndef PVFLUSH_BACKING_H
#define PVFLUSH_BACKING_H

#include "shared/kernel/reason.h"
#include "shared/abi/pvflush_abi.h"
#include "shared/abi/pvflush_pin.h"

/* hypercall_require(), for the two hypercalls that can keep a vCPU for a whole time slice. */
int backing_require(u32 feature, const char *name, struct reason *why);

/*
 * Has the VMM carry out @type, a POPULATE or DISCARD that it serves, on memory that the caller
 * owns. Interrupts are served between the VMM's time slices. Returns 0, -ENOMEM or -EIO; with
 * @may_sleep, a fatal signal ends a populate with -EINTR.
 */
int backing_submit(enum pvflush_op_type type, const struct pvflush_extent *extents, size_t count,
		   bool may_sleep);

int populate_start(struct reason *why);
void populate_stop(void);

/* Populates @extents as backing_submit() does, or returns -ENODEV while populate is off. Sleeps. */
int populate_extents(const struct pvflush_extent *extents, size_t count);

/* Notes that the 1 GiB page around @address is no longer fully backed by the host. */
void populate_forget(phys_addr_t address);

int discard_start(struct reason *why);
void discard_stop(void);

#endif

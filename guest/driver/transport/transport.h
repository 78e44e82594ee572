/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A transport is a way to have the host flush the TLBs of other vCPUs. Each transport defines one
 * struct transport, which is a row of the table in table.c. At most one is in use at a time.
 *
 * A transport may come and go while the driver is loaded. Whenever the answer of its probe() may
 * have changed, the transport calls features_reconsider(). The features that flush then stop, and
 * start again on the best transport that is left.
 *
 * The operations are called through pointers. That is safe under IBT and kCFI only because they
 * are the driver's own functions: never put the address of a kernel function in a row.
 */
#ifndef PVFLUSH_TRANSPORT_H
#define PVFLUSH_TRANSPORT_H

#include "shared/abi/pvflush_abi.h"
#include "shared/kernel/reason.h"

struct transport {
	/* What the sysfs files transport and transport_reason read while it is in use. */
	const char *name;
	const char *description;

	/*
	 * Optional: called when the driver loads and unloads, whether the transport is used or not.
	 */
	void (*init)(void);
	void (*exit)(void);

	/* Optional, for a transport that is used only if a module parameter asks for it. */
	bool (*is_requested)(void);

	/*
	 * Returns the PVFLUSH_FEATURE_* bits that it can serve now, or 0 and fills in @why. May
	 * sleep.
	 */
	u32 (*probe)(struct reason *why);

	/*
	 * Optional: called before the first flush, and after the last one has returned. A start
	 * that fails leaves nothing behind.
	 */
	int (*start)(struct reason *why);
	void (*stop)(void);

	/*
	 * Makes one call, with interrupts off, and leaves the host's answer in @batch->status. All
	 * earlier stores are visible before the host acts. Returns false if the call faulted, or if
	 * the host that probe() knew of has gone.
	 */
	bool (*submit)(struct pvflush_batch *batch);
};

#endif

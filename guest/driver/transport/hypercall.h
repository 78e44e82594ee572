/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the pvflush hypercall and makes it. docs/hypercall.md has the semantics. Where the VMM lacks
 * it and FEATURE_HYPERV is on, a batch's flushes go through Hyper-V's call.
 */
#ifndef PVFLUSH_HYPERCALL_H
#define PVFLUSH_HYPERCALL_H

#include <linux/cpumask.h>

#include "shared/kernel/reason.h"
#include "shared/abi/batch_builder.h"

/* Fails only for want of resources. A VMM without the hypercall is no error. */
int hypercall_init(void);
void hypercall_exit(void);

/* 0 if the VMM serves @feature, a PVFLUSH_FEATURE_*, which the reason calls @name. */
int hypercall_require(u32 feature, const char *name, struct reason *why);
bool hypercall_has(u32 feature);

/*
 * This CPU's batch, empty, with interrupts off until hypercall_end(). Nothing in between may
 * sleep. Only for a caller that hypercall_require() has let through.
 */
struct pvflush_batch *hypercall_begin(unsigned long *irq_flags);
void hypercall_end(unsigned long irq_flags);

/*
 * Submits a batch, which fills a page of the direct map, and counts the call and any failure.
 * The status is PENDING if no VMM served it.
 */
enum pvflush_status hypercall_submit(struct pvflush_batch *batch);

/* Makes the VMM forget what it knows about the vCPUs' TLBs. */
enum pvflush_status hypercall_reset(void);

#endif

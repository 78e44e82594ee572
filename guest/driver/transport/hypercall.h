/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Makes hypercalls. The caller fills its CPU's batch between hypercall_begin() and hypercall_end(),
 * and submits it. docs/hypercall.md says what a batch means.
 *
 * A batch holds either flushes, which go to the transport in use, or extents to populate or
 * discard, which go to the VMM. Any call can fail, so every caller needs a way to do without.
 */
#ifndef PVFLUSH_HYPERCALL_H
#define PVFLUSH_HYPERCALL_H

#include "shared/abi/batch_builder.h"
#include "transport/transport.h"

/* Fails only for want of resources. A machine without any transport is no error. */
int hypercall_init(void);
void hypercall_exit(void);

/* Puts @transport to use for flushes, if it answers a first call. transport_stop() ends that. */
int hypercall_start_flushes(const struct transport *transport, struct reason *why);

/*
 * Returns 0 if @feature is served now. @feature is one PVFLUSH_FEATURE_* bit, which the reason
 * calls @name. For the operations of features; sleeps.
 */
int hypercall_require(u32 feature, const char *name, struct reason *why);

/* Returns this CPU's batch, empty. Interrupts are off until hypercall_end(). */
struct pvflush_batch *hypercall_begin(unsigned long *irq_flags);
void hypercall_end(unsigned long irq_flags);

/*
 * Counts the call and any failure. Returns PVFLUSH_STATUS_PENDING if nobody served the batch.
 * A batch to populate or discard needs an earlier hypercall_require() that has succeeded.
 */
enum pvflush_status hypercall_submit(struct pvflush_batch *batch);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Fills a struct pvflush_batch, for a guest that makes the hypercall. It builds in user space, in a
 * kernel and on bare metal. Nothing here sleeps, allocates or locks: the caller owns the batch.
 */
#ifndef PVFLUSH_BATCH_BUILDER_H
#define PVFLUSH_BATCH_BUILDER_H

#ifndef __KERNEL__
#include <stdbool.h>
#endif

#include "pvflush_abi.h"

/* Starts a batch with no operation and no vCPU. */
void pvflush_batch_init(struct pvflush_batch *batch);

/*
 * The first vCPU that is added decides which aligned block of PVFLUSH_SET_VCPUS ids the set covers.
 * False if @apic_id lies outside that block, and so needs another batch.
 */
bool pvflush_batch_add_vcpu(struct pvflush_batch *batch, uint32_t apic_id);

/*
 * The functions below return false, and change nothing, if the batch has no room. A batch that
 * holds a flush always has room for more flushes, because they can all become one FLUSH_ALL.
 */

/* Covers at least the bytes [start, end). An empty range adds nothing. */
bool pvflush_batch_add_flush_range(struct pvflush_batch *batch, uint64_t start, uint64_t end);
bool pvflush_batch_add_flush_all(struct pvflush_batch *batch);
bool pvflush_batch_add_reset(struct pvflush_batch *batch);

/* @type is POPULATE or DISCARD. Extents are joined where they meet, and never widened. */
bool pvflush_batch_add_extent(struct pvflush_batch *batch, enum pvflush_op_type type,
			      uint64_t start, uint64_t length);

#endif

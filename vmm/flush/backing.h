/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Serves the hypercall's populate and discard, which give a range of guest RAM its host memory and
 * take that memory back. The range of such an operation is an "extent".
 */
#ifndef PVFLUSH_VMM_FLUSH_BACKING_H
#define PVFLUSH_VMM_FLUSH_BACKING_H

#include "shared/abi/batch_checker.h"

struct memory;

/* Constant once the guest runs. */
struct backing {
	const struct memory *memory;
	bool reclaim; /* the guest may discard */
	/* KVM can fill the nested page tables ahead of the guest's faults. */
	bool can_prefault;
	/* A call that has run for this long answers AGAIN. */
	uint64_t slice_ns;
};

/* The bytes that one call has populated and discarded. */
struct backing_totals {
	uint64_t populated;
	uint64_t discarded;
};

void backing_init(struct backing *backing, const struct memory *memory, int vm_fd, bool reclaim);

/* The PVFLUSH_FEATURE_* bits to offer. */
uint32_t backing_features(const struct backing *backing);

/*
 * Carries out the extents of a checked request in order, and adds to @totals. It runs on the
 * thread of the vCPU @vcpu_fd, outside KVM_RUN, and on many threads at once.
 *
 * With a status other than OK, all that lies before stop_op and stop_offset is done, and no later
 * operation has been touched. AGAIN always comes with some progress.
 */
struct pvflush_reply backing_serve(const struct backing *backing, int vcpu_fd,
				   const struct pvflush_request *request,
				   struct backing_totals *totals);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The hypercall's populate and discard: host memory for ranges of guest RAM, given and taken. */
#ifndef PVFLUSH_VMM_FLUSH_BACKING_H
#define PVFLUSH_VMM_FLUSH_BACKING_H

#include <linux/kvm.h>

#include "shared/abi/batch_checker.h"

struct memory;

/* Since Linux 6.11. */
#ifndef KVM_PRE_FAULT_MEMORY
struct kvm_pre_fault_memory {
	uint64_t gpa;
	uint64_t size;
	uint64_t flags;
	uint64_t padding[5];
};

#define KVM_CAP_PRE_FAULT_MEMORY 236
#define KVM_PRE_FAULT_MEMORY	 _IOWR(KVMIO, 0xd5, struct kvm_pre_fault_memory)
#endif

/* Constant once the guest runs. */
struct backing {
	const struct memory *memory;
	bool reclaim;
	/* KVM can fill the nested page tables ahead of the guest's faults. */
	bool can_prefault;
	/* A call that has run for this long answers AGAIN. */
	uint64_t slice_ns;
};

/* The bytes that one call got through. */
struct backing_totals {
	uint64_t populated;
	uint64_t discarded;
};

void backing_init(struct backing *backing, const struct memory *memory, int vm_fd, bool reclaim);

/* The PVFLUSH_FEATURE_* bits to offer. */
uint32_t backing_features(const struct backing *backing);

/*
 * Carries out the extents of a decoded request in order, and adds to @totals. It runs on the
 * thread of the vCPU @vcpu_fd, outside KVM_RUN, and on many threads at once.
 *
 * With a status other than OK, all that lies before stop_op and stop_offset is done, and no later
 * operation has been touched. AGAIN always comes with some progress.
 */
struct pvflush_reply backing_serve(const struct backing *backing, int vcpu_fd,
				   const struct pvflush_request *request,
				   struct backing_totals *totals);

#endif

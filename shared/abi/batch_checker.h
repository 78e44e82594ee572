/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Checks a batch that an untrusted guest has submitted, for whatever serves the hypercall. It
 * builds both in user space and in a kernel module.
 *
 * The checker copies the parts of the batch that are in use, and checks only the copy. It reads
 * each byte at most once, so the guest may change the batch meanwhile. A check makes at most
 * three calls of read(), one of find_targets() and PVFLUSH_MAX_OPS of is_ram(). Apart
 * from those callbacks, nothing here sleeps, allocates or locks.
 */
#ifndef PVFLUSH_BATCH_CHECKER_H
#define PVFLUSH_BATCH_CHECKER_H

#ifndef __KERNEL__
#include <stdbool.h>
#endif

#include "pvflush_abi.h"

/* What the checker has to ask about the guest. */
struct pvflush_checker_ops {
	/* Copies bytes that lie within the guest's batch. False if they cannot be read. */
	bool (*read)(void *context, void *to, uint32_t offset, uint32_t size);
	/*
	 * Notes each of the guest's vCPUs for which pvflush_set_has() is true, and returns their
	 * number. It must not act on them yet: the batch may still be refused.
	 */
	uint32_t (*find_targets)(void *context, const struct pvflush_batch *copy);
	/* Whether all of a guest-physical range is RAM. The range is not empty, and does not wrap. */
	bool (*is_ram)(void *context, uint64_t start, uint64_t length);
};

/* Whether the set of @copy, which find_targets() was given, names @apic_id. */
static inline bool pvflush_set_has(const struct pvflush_batch *copy, uint32_t apic_id)
{
	/* In 64 bits, so that an id below first_vcpu cannot wrap round into the set. */
	uint64_t bit = (uint64_t)apic_id - copy->first_vcpu;

	if (bit / 64 >= copy->set_words)
		return false;
	/* The guest chooses the index. The remainder keeps even a speculative read within the set. */
	return copy->vcpus[bit / 64 % PVFLUSH_SET_WORDS] >> bit % 64 & 1;
}

/* A batch that is safe to act on. It is larger than a page, so keep it off a kernel's stack. */
struct pvflush_request {
	/* The unused parts of vcpus and ops are left unset. */
	struct pvflush_batch batch;
	bool has_flush; /* some operation is FLUSH_RANGE or FLUSH_ALL */
	bool has_reset;
};

/* The values for the three fields of a batch that the server writes. */
struct pvflush_reply {
	enum pvflush_status status;
	uint32_t stop_op;
	uint64_t stop_offset;
};

/*
 * @features are the PVFLUSH_FEATURE_* bits that the guest was offered, and @context is passed to
 * each of @ops. With the status OK, carry out @request on the targets that were found. With any
 * other, carry out nothing: the status names the first fault, or is HOST_ERROR if a read failed.
 */
struct pvflush_reply pvflush_batch_check(const struct pvflush_checker_ops *ops, void *context,
					 uint32_t features, struct pvflush_request *request);

#endif

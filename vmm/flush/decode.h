/* SPDX-License-Identifier: GPL-2.0-only */
/* Turns the page that an untrusted guest points at into a request that is safe to act on. */
#ifndef PVFLUSH_VMM_FLUSH_DECODE_H
#define PVFLUSH_VMM_FLUSH_DECODE_H

#include <stdbool.h>

#include "shared/abi/pvflush_abi.h"
#include "vmm/flush/vcpu_set.h"

struct memory;

#define DECODE_NO_VCPU UINT32_MAX

/* What a batch is checked against. */
struct decode_limits {
	uint32_t features; /* PVFLUSH_FEATURE_* */
	const struct memory *memory;
	const uint32_t *index_of_apic_id; /* DECODE_NO_VCPU where no vCPU has the id */
	uint32_t apic_id_limit; /* the length of that table */
};

struct request {
	struct vcpu_set targets;
	bool flush; /* some operation is a flush */
	bool reset;
	uint32_t op_count;
	struct pvflush_op ops[PVFLUSH_MAX_OPS];
};

/* The fields of a batch that the VMM writes. */
struct reply {
	enum pvflush_status status;
	uint32_t stop_op;
	uint64_t stop_offset;
};

/*
 * Reads each byte of @batch at most once, so the guest may change it meanwhile.
 * @request means something only if the status is OK.
 */
struct reply decode_batch(const struct pvflush_batch *batch, const struct decode_limits *limits,
			  struct request *request);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Applies the batch checker of shared/abi to this VMM's guest: it reads the batch from guest RAM,
 * and turns the APIC ids that the batch names into indices of vCPUs.
 */
#ifndef PVFLUSH_VMM_FLUSH_DECODE_H
#define PVFLUSH_VMM_FLUSH_DECODE_H

#include "shared/abi/batch_checker.h"
#include "vmm/flush/vcpu_set.h"

struct memory;

#define DECODE_NO_VCPU UINT32_MAX

/* The facts about the guest that a batch is checked against. */
struct decode_limits {
	uint32_t features; /* PVFLUSH_FEATURE_* */
	const struct memory *memory;
	const uint32_t *index_of_apic_id; /* DECODE_NO_VCPU where no vCPU has the id */
	uint32_t apic_id_limit; /* the length of index_of_apic_id */
};

/*
 * The guest may change @batch meanwhile. @request and @targets mean something only if the
 * status is OK.
 */
struct pvflush_reply decode_batch(const struct pvflush_batch *batch,
				  const struct decode_limits *limits,
				  struct pvflush_request *request, struct vcpu_set *targets);

#endif

/* SPDX-License-Identifier: GPL-2.0-only OR MIT */
/*
 * The pvflush hypercall: everything that a guest and its host have to agree on. There are two ways
 * to submit a batch: a write to an MSR, which a VMM serves, and a KVM hypercall, which a module in
 * the host's kernel serves. docs/hypercall.md gives the semantics.
 *
 * Numbers and layouts in this file never change. New operations get a feature
 * bit, and new fields come out of the reserved ones.
 */
#ifndef PVFLUSH_ABI_H
#define PVFLUSH_ABI_H

#ifdef __KERNEL__
#include <linux/types.h>
#else
#include <stdint.h>
#endif

#define PVFLUSH_ABI_VERSION 1U

/*
 * Calling a VMM. The guest looks for the signature in EBX, ECX and EDX of the leaves FIRST, FIRST +
 * STRIDE, ... LAST. The leaf that has the signature is the "base". Its EAX is the highest pvflush
 * leaf.
 */
#define PVFLUSH_CPUID_SIGNATURE "pvflush\0\0\0\0\0"
#define PVFLUSH_CPUID_FIRST	0x40000000U
#define PVFLUSH_CPUID_LAST	0x4000ff00U
#define PVFLUSH_CPUID_STRIDE	0x100U

/*
 * Leaf base + INFO. EAX: the highest batch version served; all earlier ones
 * are served too. EBX: PVFLUSH_FEATURE_*. ECX: the MSR to write. EDX: zero.
 */
#define PVFLUSH_CPUID_INFO 1U

/*
 * Calling KVM. A guest that has found KVM's CPUID signature runs VMCALL (Intel) or VMMCALL (AMD) in
 * ring 0 and 64-bit mode. RAX is NUMBER, RBX is PROBE or the guest-physical address of a batch, and
 * RCX is 0. Only RAX changes, and the batch is never written.
 *
 * If the module answered, RAX holds TAG, the features that the caller has now, and the status of the
 * batch or probe. Any other RAX means that nothing was done. The module can come or go, and the
 * features can change, between any two calls, as when the guest migrates.
 */
#define PVFLUSH_KVM_NUMBER 0x70766600U
#define PVFLUSH_KVM_PROBE  1U
#define PVFLUSH_KVM_TAG	   0x7076666cU

#define PVFLUSH_KVM_ANSWER(features, status) \
	((uint64_t)PVFLUSH_KVM_TAG << 32 | (uint64_t)(features) << 16 | (status))
#define PVFLUSH_KVM_IS_ANSWER(rax) ((uint64_t)(rax) >> 32 == PVFLUSH_KVM_TAG)
#define PVFLUSH_KVM_FEATURES(rax)  ((uint32_t)(rax) >> 16)
#define PVFLUSH_KVM_STATUS(rax)	   ((uint32_t)(rax)&0xffffU)

/* FLUSH_RANGE, FLUSH_ALL and RESET are served. */
#define PVFLUSH_FEATURE_FLUSH (1U << 0)
/* A hint: even a flush that stands alone costs less than IPIs. */
#define PVFLUSH_FEATURE_CHEAP_FLUSH (1U << 1)
#define PVFLUSH_FEATURE_POPULATE    (1U << 2)
#define PVFLUSH_FEATURE_DISCARD	    (1U << 3)
/* A flush also serialises its targets, as the kernel's IPI after a change of code does. */
#define PVFLUSH_FEATURE_SERIALISE (1U << 4)

/*
 * A batch's address is a multiple of this size. So are the start and length of an "extent", the
 * range of guest-physical memory that a POPULATE or DISCARD names.
 */
#define PVFLUSH_PAGE_SIZE 4096U

/* The "set" is the bitmap of the vCPUs that a batch's flushes apply to. */
#define PVFLUSH_SET_WORDS 64U
#define PVFLUSH_SET_VCPUS (PVFLUSH_SET_WORDS * 64U)
#define PVFLUSH_MAX_OPS	  146U

enum pvflush_op_type {
	/* Virtual addresses [start, start + length), on the vCPUs of the set. */
	PVFLUSH_OP_FLUSH_RANGE = 1,
	/* Every translation, on the vCPUs of the set. */
	PVFLUSH_OP_FLUSH_ALL = 2,
	/* The VMM forgets what it knows about every vCPU's TLB. */
	PVFLUSH_OP_RESET = 3,
	/* Back guest-physical [start, start + length) with host memory. */
	PVFLUSH_OP_POPULATE = 4,
	/* Give guest-physical [start, start + length) back to the host. */
	PVFLUSH_OP_DISCARD = 5,
};

enum pvflush_status {
	/*
	 * The guest sets this before a call, so that a call that nothing served does not look OK.
	 */
	PVFLUSH_STATUS_PENDING = 0,
	PVFLUSH_STATUS_OK = 1,

	/* The batch was refused, and none of it was carried out. */
	PVFLUSH_STATUS_BAD_VERSION = 2,
	PVFLUSH_STATUS_BAD_RESERVED = 3,
	PVFLUSH_STATUS_BAD_OP_COUNT = 4,
	PVFLUSH_STATUS_BAD_OP_TYPE = 5,
	PVFLUSH_STATUS_BAD_VCPU_SET = 6,
	PVFLUSH_STATUS_BAD_RANGE = 7,
	PVFLUSH_STATUS_UNALIGNED_EXTENT = 8,
	PVFLUSH_STATUS_EXTENT_NOT_RAM = 9,
	PVFLUSH_STATUS_UNSUPPORTED = 10,

	/* The batch was carried out up to stop_op and stop_offset. */
	PVFLUSH_STATUS_HOST_ERROR = 11,
	PVFLUSH_STATUS_NO_MEMORY = 12,
	/* Not an error: the VMM's time slice ran out. Submit the rest. */
	PVFLUSH_STATUS_AGAIN = 13,

	/* From KVM only. Nothing was carried out. */
	PVFLUSH_STATUS_BAD_ADDRESS = 14,
	/* The caller is not served, for the reason that the name gives, and has no features. */
	PVFLUSH_STATUS_CONFIDENTIAL_GUEST = 15,
	PVFLUSH_STATUS_NESTED_CALLER = 16,
	PVFLUSH_STATUS_UNCERTAIN_IDS = 17,
};

struct pvflush_op {
	uint32_t type; /* enum pvflush_op_type */
	uint32_t reserved;
	uint64_t start; /* start and length are zero where the type has no range */
	uint64_t length;
};

/*
 * The argument of a call: one aligned page of guest RAM. Reserved fields are zero.
 */
struct pvflush_batch {
	/* Written by a VMM, and ignored in a call to KVM. */
	uint32_t status; /* enum pvflush_status */
	uint32_t stop_op; /* the operation that a status other than OK is about */
	uint64_t stop_offset; /* bytes of that operation that were carried out */

	/* Written by the guest. */
	uint32_t version;
	uint32_t op_count;
	uint32_t first_vcpu; /* the APIC id of bit 0 of vcpus; a multiple of 64 */
	uint32_t set_words; /* words of vcpus in use; the rest are not read */
	uint64_t reserved[6];
	uint64_t vcpus[PVFLUSH_SET_WORDS];
	struct pvflush_op ops[PVFLUSH_MAX_OPS];
};

_Static_assert(sizeof(struct pvflush_batch) == PVFLUSH_PAGE_SIZE, "a batch fills one page");

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* KVM_PRE_FAULT_MEMORY, for builds against the headers of kernels before Linux 6.11. */
#ifndef PVFLUSH_VMM_KVM_PRE_FAULT_H
#define PVFLUSH_VMM_KVM_PRE_FAULT_H

#include <linux/kvm.h>
#include <stdint.h>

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

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Finds the vCPUs that a batch names, and has KVM flush their TLBs. Call these functions from a
 * vCPU of the VM, which keeps the VM and all its vCPUs alive. Neither sleeps, and each takes time in
 * proportion to the number of the VM's vCPUs.
 */
#ifndef PVFLUSH_HOST_TARGETS_H
#define PVFLUSH_HOST_TARGETS_H

#include <linux/kvm_host.h>

#include "shared/abi/pvflush_abi.h"
#include "shared/kernel/reason.h"

struct targets {
	unsigned int count;
	struct kvm_vcpu
		*vcpus[PVFLUSH_SET_VCPUS]; /* no two have the same id, so a set always fits */
	struct cpumask running_on; /* for targets_flush() only */
};

/* Whether, on this host, a flush rests on behaviour of KVM that "pvflush qualify" does not test. */
bool targets_need_reviewed_kvm(void);

/* Must have succeeded before the other functions are called. */
int targets_bind(struct reason *why);

/*
 * Sets @targets to the vCPUs of @kvm that are in the set of @copy. Returns false if the guest may
 * know any of its vCPUs by another id than KVM does, so that the set could mean other vCPUs.
 */
bool targets_find(struct kvm *kvm, const struct pvflush_batch *copy, struct targets *targets);

/*
 * On return, no target starts an instruction with a translation that it made before the call, or
 * one that it fetched before the call. Halted targets stay asleep. Returns the number of the host's
 * CPUs that were interrupted.
 */
unsigned int targets_flush(struct targets *targets);

#endif

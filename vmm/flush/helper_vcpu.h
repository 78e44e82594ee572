/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hidden vCPU that makes Hyper-V's flush hypercall on the VMM's behalf. It is
 * the only kind of vCPU with Hyper-V's CPUID, and has no local APIC, so the
 * guest can neither see nor disturb it.
 */
#ifndef PVFLUSH_VMM_FLUSH_HELPER_VCPU_H
#define PVFLUSH_VMM_FLUSH_HELPER_VCPU_H

#include <stdbool.h>

#include "shared/lib/error.h"
#include "vmm/flush/vcpu_set.h"

/* As many as the window has room for. */
#define HELPER_VCPUS_MAX 4092U

struct helper_vcpu {
	int fd;
	struct kvm_run *run;
	struct hyperv_flush_input *input;
	uint32_t banks; /* words in a set of the guest's vCPUs */
	bool broken;
};

/* The helpers' code and arguments: a memory slot that only the VMM can write. */
uint8_t *helper_window_create(int vm_fd, uint32_t helper_count, struct error *error);

/* Makes the new vCPU @fd the helper @number, counted from 0. Sets errno on failure. */
int helper_vcpu_init(struct helper_vcpu *helper, int fd, uint8_t *window, uint32_t number,
		     uint32_t guest_vcpus);

/*
 * Returns 0 when no target can run guest code before it is flushed. Keep each
 * helper on one thread: KVM waits for an RCU grace period at every change.
 */
int helper_vcpu_flush(struct helper_vcpu *helper, const struct vcpu_set *targets);

#endif

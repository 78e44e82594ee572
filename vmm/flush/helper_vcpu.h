/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A helper: a hidden vCPU that makes Hyper-V's flush hypercall on the VMM's behalf. Only helpers
 * have Hyper-V's CPUID. A helper has no local APIC, and runs from the "window", a memory slot that
 * only the VMM can write, so the guest cannot disturb it.
 */
#ifndef PVFLUSH_VMM_FLUSH_HELPER_VCPU_H
#define PVFLUSH_VMM_FLUSH_HELPER_VCPU_H

#include <stdbool.h>

#include "shared/lib/error.h"
#include "vmm/flush/vcpu_set.h"

/* The window has room for the arguments of this many helpers. */
#define HELPER_VCPUS_MAX 4092U

struct helper_vcpu {
	int fd;
	struct kvm_run *run;
	struct hyperv_flush_input *input;
	uint32_t banks; /* words in a set of the guest's vCPUs */
	bool broken; /* a KVM_RUN went wrong, so every later flush fails */
};

/* Maps the window, with the helpers' code and room for their arguments. NULL on failure. */
uint8_t *helper_window_create(int vm_fd, uint32_t helper_count, struct error *error);

/* Makes the new vCPU @fd the helper @number, counted from 0. Sets errno on failure. */
int helper_vcpu_init(struct helper_vcpu *helper, int fd, uint8_t *window, uint32_t number,
		     uint32_t guest_vcpus);

/*
 * Returns 0 when no target can run guest code before it is flushed. Call it for each helper from
 * one thread only: KVM waits for an RCU grace period whenever a vCPU changes threads.
 */
int helper_vcpu_flush(struct helper_vcpu *helper, const struct vcpu_set *targets);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A hidden vCPU that makes Hyper-V's flush hypercall on the VMM's behalf. It is
 * the only kind of vCPU with Hyper-V's CPUID, and has no local APIC, so the
 * guest can neither see nor disturb it.
 */
#ifndef PVFLUSH_VMM_FLUSH_HELPER_VCPU_H
#define PVFLUSH_VMM_FLUSH_HELPER_VCPU_H

#include <stddef.h>

#include "vmm/flush/flush.h"
#include "vmm/flush/vcpu_set.h"

/* As many as the window has room for. */
#define HELPER_VCPUS_MAX 4092U

/* The helpers' code and arguments: a memory slot that only the VMM can write. */
struct helper_window {
	struct flush_config config;
	uint8_t *host; /* NULL until it is mapped */
	size_t size;
};

struct helper_vcpu {
	int fd;
	struct kvm_run *run;
	struct hyperv_flush_input *input;
	uint32_t banks; /* words in a set of the guest's vCPUs */
	bool broken;
};

int helper_window_create(struct helper_window *window, const struct flush_config *config,
			 uint32_t helper_count, struct error *error);
void helper_window_destroy(struct helper_window *window);

/*
 * @number counts the helpers from 0. @id is a KVM vCPU id that is free; if it is
 * too high for KVM, this fails with errno EINVAL.
 */
int helper_vcpu_create(struct helper_vcpu *helper, const struct helper_window *window,
		       uint32_t number, uint32_t id, struct error *error);
void helper_vcpu_destroy(struct helper_vcpu *helper);

/*
 * Returns 0 when no target can run guest code before it is flushed. Keep each
 * helper on one thread: KVM waits for an RCU grace period at every change.
 */
int helper_vcpu_flush(struct helper_vcpu *helper, const struct vcpu_set *targets);

#endif

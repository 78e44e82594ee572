/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The vCPUs' threads. Each runs its vCPU until vm->ending is reached. It hands port and MMIO
 * accesses to the VM's buses, calls the VM's hooks, and ends the run if the guest crashes.
 */
#ifndef PVFLUSH_VMM_KVM_VCPU_H
#define PVFLUSH_VMM_KVM_VCPU_H

#include "vmm/kvm/vm.h"

/* Creates the vCPUs and their threads, which wait for vcpus_start(). vm->hooks must be set. */
int vcpus_create(struct vm *vm, const struct vm_config *options, struct error *error);
void vcpus_start(struct vm *vm);

/* Makes every vCPU leave the guest for good. Call it once vm->ending is reached. */
void vcpus_stop(struct vm *vm);

/*
 * Notices a guest that has halted for good, which KVM does not report: every vCPU
 * waits with interrupts off, or has never been started. The main thread asks at
 * intervals, and says whether any vCPU @has_run since it last asked.
 */
bool vcpus_have_halted(struct vm *vm, bool has_run);

/*
 * Makes @vcpu's present KVM_RUN return, or else its next one. The vCPU's thread then sees all that
 * the kicking thread stored before. Any thread may kick, and no lock is taken.
 */
void vcpu_kick(struct vcpu *vcpu);

int vcpu_pin(const struct vcpu *vcpu, uint32_t host_cpu, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The virtual machine, as KVM knows it. There is one, and it lasts as long as
 * the process: no part of it is freed, so no thread can outlive what it uses.
 */
#ifndef PVFLUSH_VMM_KVM_VM_H
#define PVFLUSH_VMM_KVM_VM_H

#include <semaphore.h>
#include <stdint.h>

#include "vmm/base/bus.h"
#include "vmm/base/ending.h"
#include "vmm/base/memory.h"
#include "vmm/flush/flush.h"
#include "vmm/kvm/cpuid.h"

struct vcpu;
struct vm_config;

struct vm {
	int kvm_fd;
	int fd;
	struct memory memory;
	struct cpuid_table cpuid; /* what each vCPU's is made from */
	struct bus ports;
	struct bus mmio;
	struct ending ending;
	struct flush flush;
	struct vcpu *vcpus;
	uint32_t vcpu_count;
	uint32_t highest_apic_id;
	bool mtrrs_off;
	sem_t start;
};

int vm_open_kvm(struct error *error);

/*
 * Creates the VM over vm->memory, which is planned and not yet mapped. The caller
 * then sets vm->flush.engine, and creates the vCPUs.
 */
int vm_create(struct vm *vm, const struct vm_config *options, struct error *error);

#endif

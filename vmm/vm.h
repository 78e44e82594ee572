/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The virtual machine, as KVM knows it. There is one, and it lasts as long as
 * the process: no part of it is freed, so no thread can outlive what it uses.
 */
#ifndef PVFLUSH_VMM_VM_H
#define PVFLUSH_VMM_VM_H

#include <semaphore.h>
#include <stdint.h>

#include "vmm/backing.h"
#include "vmm/bus.h"
#include "vmm/ending.h"
#include "vmm/memory.h"

struct boot_entry;
struct flush;
struct vm_config;
struct vcpu;

struct vm {
	int kvm_fd;
	int fd;
	struct memory memory;
	struct backing backing;
	struct bus ports;
	struct bus mmio;
	struct ending ending;
	struct flush *flush;
	struct vcpu *vcpus;
	uint32_t vcpu_count;
	sem_t start;
};

int vm_open_kvm(struct error *error);

/* Creates the VM over vm->memory, which is planned and not yet mapped. */
int vm_create(struct vm *vm, const struct vm_config *options, struct error *error);

/* Creates the vCPUs and their threads, which wait for vm_start(). */
int vm_add_vcpus(struct vm *vm, const struct vm_config *options, const struct boot_entry *entry,
		 struct error *error);
void vm_start(struct vm *vm);

/* Once vm->ending is reached: makes every vCPU leave the guest for good. */
void vm_stop(struct vm *vm);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The virtual machine and its vCPUs, as KVM knows them. A process has one VM, which lasts as long
 * as the process: no part of it is freed, so no thread can outlive what it uses.
 *
 * The VM is built on one thread, in this order: memory_plan(), vm_create(), the hooks and the
 * devices, and vcpus_create().
 */
#ifndef PVFLUSH_VMM_KVM_VM_H
#define PVFLUSH_VMM_KVM_VM_H

#include <semaphore.h>
#include <stdint.h>
#include <sys/types.h>

#include "vmm/base/bus.h"
#include "vmm/base/ending.h"
#include "vmm/base/memory.h"
#include "vmm/kvm/cpuid.h"

struct vm_config;

struct vcpu {
	struct vm *vm;
	uint32_t index; /* in vm->vcpus, and in the order in which KVM created the vCPUs */
	uint32_t apic_id; /* rises with the index */
	int fd;
	int stats_fd;
	struct kvm_run *run;
	pid_t process;
	pid_t thread;
	/* The question of vcpus_have_halted(), and this vCPU's answer. */
	atomic_bool halt_asked;
	atomic_bool halt_found;
};

/* How an extension takes part in running the vCPUs. Each hook is passed vm->hook_context. */
struct vm_hooks {
	/* All of the guest's vCPUs exist, and none has run. */
	int (*vcpus_created)(void *context, struct error *error);
	/*
	 * The vCPU's thread calls these two around every KVM_RUN, with nothing else between them
	 * that can block. before_run() may set immediate_exit; if it fails, the run ends. @has_exit
	 * says that KVM_RUN returned an exit, whose instruction the next KVM_RUN will complete.
	 */
	int (*before_run)(void *context, struct vcpu *vcpu, struct error *error);
	void (*after_run)(void *context, struct vcpu *vcpu, bool has_exit);
	/* Answers the KVM_EXIT_X86_RDMSR or KVM_EXIT_X86_WRMSR in vcpu->run, on the vCPU's thread. */
	void (*handle_msr)(void *context, struct vcpu *vcpu);
};

struct vm {
	int kvm_fd;
	int fd;
	struct memory memory;
	struct cpuid_table cpuid; /* each vCPU gets a copy, with its own ids added */
	struct bus ports;
	struct bus mmio;
	struct ending ending;
	const struct vm_hooks *hooks;
	void *hook_context;
	struct vcpu *vcpus;
	uint32_t vcpu_count;
	uint32_t highest_apic_id;
	bool mtrrs_off;
	sem_t start; /* the vCPUs' threads wait here for vcpus_start() */
};

/* Returns a descriptor of /dev/kvm, or -1 if KVM is missing or too old. */
int vm_open_kvm(struct error *error);

/* Creates the VM, without vCPUs, and maps vm->memory, which memory_plan() has laid out. */
int vm_create(struct vm *vm, const struct vm_config *options, struct error *error);

#endif

// SPDX-License-Identifier: GPL-2.0-only
/*
 * A flush is a request that KVM itself serves, on the target's thread, before the target next enters
 * the guest. The module keeps no state, so a flush still happens if the module is unloaded first.
 *
 * No flush is lost. vcpu_enter_guest() sets IN_GUEST_MODE, and then looks for requests, with a full
 * barrier between the two. request_flush() sets the request, and then reads the mode, with another.
 * So either the target sees the request and does not enter, or we see the mode, and wait for an IPI
 * that the target's CPU can answer only outside the guest.
 *
 * A flush also serialises. Each target serves the request, which comes after the caller's stores to
 * its code, while it is outside the guest. It then drops every translation, whatever range the batch
 * gave: by INVVPID, which is a serialising instruction, or as part of the next VM entry (AMD, and
 * Intel without VPIDs). A fetch needs a translation, so all that the target runs afterwards is
 * fetched after that point, and x86 keeps its instruction caches coherent. KVM's emulator keeps no
 * fetched bytes from one instruction to the next.
 */
#include <asm/apicdef.h>
#include <asm/cpufeature.h>
#include <asm/hypervisor.h>
#include <linux/smp.h>
#include <linux/xarray.h>

#include "shared/abi/batch_checker.h"
#include "shared/kernel/kernel_types.h"
#include "shared/kernel/symbols.h"
#include "targets.h"

/* kvm_apic_match_dest()'s names for these two are in a header that is not installed. */
#define NO_SHORTHAND  0
#define PHYSICAL_MODE 0

DEFINE_KERNEL_CALL(bool, kvm_apic_match_dest,
		   (struct kvm_vcpu * vcpu, struct kvm_lapic *source, int shorthand,
		    unsigned int dest, int dest_mode));

int targets_bind(struct reason *why)
{
	static const struct symbol match = KERNEL_FUNCTION(kvm_apic_match_dest);
	static const struct layout layouts[] = {
		OFFSET_OF(kvm, online_vcpus),
		OFFSET_OF(kvm, vcpu_array),
		OFFSET_OF(kvm_vcpu, cpu),
		OFFSET_OF(kvm_vcpu, mode),
		OFFSET_OF(kvm_vcpu, requests),
		OFFSET_OF(kvm_vcpu, vcpu_id),
		OFFSET_OF(kvm_vcpu_arch, apic),
		OFFSET_OF(kvm_vcpu_arch, apic_base),
		OFFSET_OF(kvm_vcpu_arch, cr4_guest_rsvd_bits),
		{},
	};

	return symbols_bind(&match, 1, why) ?: kernel_types_check_layouts(layouts, why);
}

/*
 * In x2APIC mode, the id is always vcpu_id. In xAPIC mode, the guest or its VMM can change it. If
 * the VMM emulates the APIC itself, KVM does not know the id at all. A vcpu_id of 255 or more always
 * matches, and no xAPIC id can be mistaken for one.
 */
static bool has_certain_id(struct kvm_vcpu *vcpu)
{
	if (!vcpu->arch.apic)
		return false;
	return READ_ONCE(vcpu->arch.apic_base) & X2APIC_ENABLE ||
	       kernel_call(kvm_apic_match_dest)(vcpu, NULL, NO_SHORTHAND, vcpu->vcpu_id,
						PHYSICAL_MODE);
}

bool targets_find(struct kvm *kvm, const struct pvflush_batch *copy, struct targets *targets)
{
	/*
	 * A vCPU at this index or above is still being created, and KVM frees it if that fails. The
	 * acquire pairs with the barrier in kvm_vm_ioctl_create_vcpu().
	 */
	unsigned int online = atomic_read_acquire(&kvm->online_vcpus);
	/* kvm_for_each_vcpu() would descend the xarray anew for each vCPU, at twice the cost. */
	XA_STATE(cursor, &kvm->vcpu_array, 0);
	struct kvm_vcpu *vcpu;
	bool are_ids_certain = true;

	targets->count = 0;
	if (!online)
		return true;

	rcu_read_lock();
	xas_for_each(&cursor, vcpu, online - 1)
	{
		/* The xarray has changed shape. That restarts the walk at the same index. */
		if (xas_retry(&cursor, vcpu))
			continue;
		are_ids_certain &= has_certain_id(vcpu);
		if (pvflush_set_has(copy, vcpu->vcpu_id))
			targets->vcpus[targets->count++] = vcpu;
	}
	rcu_read_unlock();
	return are_ids_certain;
}

/* On an AMD host that runs on Hyper-V, KVM_REQ_TLB_FLUSH can make svm_flush_tlb_all() warn. */
bool targets_need_reviewed_kvm(void)
{
	return !cpu_feature_enabled(X86_FEATURE_VMX) && hypervisor_is_type(X86_HYPER_MS_HYPERV);
}

/*
 * A vCPU that serves KVM_REQ_TLB_FLUSH_GUEST while it runs a nested guest may flush only that guest's
 * translations. KVM_REQ_TLB_FLUSH covers the vCPU's own too. A test of what the vCPU is doing now
 * would race with its next VMLAUNCH or RSM, so this function tests only what cannot change.
 *
 * On Intel, the second request drops the translations of every VM on the target's CPU, as it does
 * each time that a vCPU moves there. So it is made only if the vCPU's CPUID offers VMX.
 *
 * On AMD, the two requests are the same flush of one ASID. The reviewed versions of KVM also flush
 * whenever a nested guest exits, but a later one need not.
 */
static bool needs_full_flush(const struct kvm_vcpu *vcpu)
{
	if (cpu_feature_enabled(X86_FEATURE_VMX))
		return !(READ_ONCE(vcpu->arch.cr4_guest_rsvd_bits) & X86_CR4_VMXE);
	return !targets_need_reviewed_kvm();
}

/* Returns whether the vCPU may be in the guest, and so needs an IPI. */
static bool request_flush(struct kvm_vcpu *vcpu)
{
	/* Only this request also brings shadow page tables up to date. */
	kvm_make_request(KVM_REQ_TLB_FLUSH_GUEST, vcpu);
	if (needs_full_flush(vcpu))
		kvm_make_request(KVM_REQ_TLB_FLUSH, vcpu);
	/* A vCPU that another caller has marked as exiting may not have left the guest yet. */
	return kvm_vcpu_exiting_guest_mode(vcpu) != OUTSIDE_GUEST_MODE;
}

static void do_nothing(void *unused)
{
}

/* This is kvm_make_vcpus_request_mask(), for two requests at once and without its look-ups. */
unsigned int targets_flush(struct targets *targets)
{
	struct cpumask *cpus = &targets->running_on;
	unsigned int interrupted;
	int this_cpu = get_cpu();

	cpumask_clear(cpus);
	for (unsigned int i = 0; i < targets->count; i++) {
		struct kvm_vcpu *vcpu = targets->vcpus[i];
		int cpu;

		if (!request_flush(vcpu))
			continue;
		/* If the vCPU has moved meanwhile, it has left the guest, and will see the request. */
		cpu = READ_ONCE(vcpu->cpu);
		if (cpu >= 0 && cpu != this_cpu)
			__cpumask_set_cpu(cpu, cpus);
	}
	interrupted = cpumask_weight(cpus);
	if (interrupted)
		smp_call_function_many(cpus, do_nothing, NULL, true);
	put_cpu();
	return interrupted;
}

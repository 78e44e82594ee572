// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/hypervisor.h"

#include <asm/kvm_para.h>

#include "cli/check/kernel.h"

#define CPUID_1_ECX_VMX (1U << 5)

#define HYPERV_LEAF_INTERFACE 0x40000001
#define HYPERV_INTERFACE      0x31237648 /* "Hv#1" */
#define HYPERV_LEAF_FEATURES  0x40000003
#define HYPERV_CALL_MSRS      (1U << 5 | 1U << 6) /* for the hypercall, and a vCPU's index */
#define HYPERV_LEAF_HINTS     0x40000004
#define HYPERV_FLUSH_HINTS    (1U << 2 | 1U << 11) /* remote flushes, and large sets of vCPUs */

/* These features of KVM make hypercalls, which Hyper-V's would break. */
#define KVM_CALLING_FEATURES                                           \
	(1U << KVM_FEATURE_PV_UNHALT | 1U << KVM_FEATURE_PV_SEND_IPI | \
	 1U << KVM_FEATURE_PV_SCHED_YIELD)

/* The conditions are those of the driver's transport/hyperv.c. */
static bool hyperv_is_usable(uint32_t kvm_leaf)
{
	if (kvm_leaf && cpuid_read(kvm_leaf | KVM_CPUID_FEATURES).eax & KVM_CALLING_FEATURES)
		return false;
	return cpuid_read(HYPERV_LEAF_INTERFACE).eax == HYPERV_INTERFACE &&
	       !(HYPERV_CALL_MSRS & ~cpuid_read(HYPERV_LEAF_FEATURES).eax) &&
	       !(HYPERV_FLUSH_HINTS & ~cpuid_read(HYPERV_LEAF_HINTS).eax) &&
	       !(cpuid_read(1).ecx & CPUID_1_ECX_VMX);
}

void hypervisor_add_findings(json_t *kernel)
{
	bool is_guest = !text_is(kernel, "hypervisor", "");
	uint32_t kvm_leaf = is_guest ? cpuid_first_leaf_of(KVM_SIGNATURE) : 0;

	/* A KVM that imitates Xen hands every hypercall to the VMM, past the host module. */
	json_object_set_new(kernel, "under_kvm",
			    json_boolean(kvm_leaf && !cpuid_first_leaf_of("XenVMMXenVMM")));
	json_object_set_new(kernel, "hyperv_usable",
			    json_boolean(is_guest && hyperv_is_usable(kvm_leaf)));
}

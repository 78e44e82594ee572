// SPDX-License-Identifier: GPL-2.0-only
#include <asm/cpufeature.h>

#include "confidential.h"
#include "shared/kernel/kernel_types.h"

/*
 * A guest with SEV, but without SEV-ES, shows only in kvm_amd's struct kvm_svm, which begins with
 * the struct kvm. This is the offset of sev_info.active there, or 0 if kvm_amd is not in use.
 */
static long sev_flag_offset;

int confidential_bind(struct reason *why)
{
	long info, flag;
	int error;

	if (!IS_ENABLED(CONFIG_KVM_AMD_SEV) || !boot_cpu_has(X86_FEATURE_SVM))
		return 0;

	error = kernel_types_find_offset("kvm_svm", "sev_info", &info, why) ?:
			kernel_types_find_offset("kvm_sev_info", "active", &flag, why);
	WRITE_ONCE(sev_flag_offset, error ? 0 : info + flag);
	if (error && boot_cpu_has(X86_FEATURE_SEV))
		return refuse(why, error,
			      "kvm_amd is not loaded, or has no BTF to tell which guests use SEV");
	return 0;
}

bool is_confidential(const struct kvm_vcpu *vcpu)
{
	long offset = READ_ONCE(sev_flag_offset);

	/* SEV-ES and SEV-SNP protect the vCPU's state. TDX's hypercalls never reach the hook. */
	return vcpu->arch.guest_state_protected ||
	       (offset && READ_ONCE(*((const bool *)vcpu->kvm + offset)));
}

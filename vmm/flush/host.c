// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/host.h"

#include <cpuid.h>
#include <linux/kvm.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "shared/lib/file.h"

#define LEAF_AMD_SVM 0x8000000aU
#define SVM_X2AVIC   (1U << 18)
#define AVIC_IDS     255U
/* Some processors have 4096 ids, but only the latest kernels use them. */
#define X2AVIC_IDS 512U

static bool parameter_is_on(const char *path)
{
	char *value = read_first_line(path);
	bool is_on = value && (value[0] == 'Y' || value[0] == '1');

	free(value);
	return is_on;
}

/* A kernel with both vendors' KVM built in shows both parameters, whichever is in use. */
static enum host_paging find_paging(void)
{
	if (__builtin_cpu_is("intel") && parameter_is_on("/sys/module/kvm_intel/parameters/ept"))
		return HOST_PAGING_EPT;
	if (__builtin_cpu_is("amd") && parameter_is_on("/sys/module/kvm_amd/parameters/npt"))
		return HOST_PAGING_NPT;
	return HOST_PAGING_SHADOW;
}

static uint32_t count_avic_ids(void)
{
	uint32_t unused, features = 0;

	if (!parameter_is_on("/sys/module/kvm_amd/parameters/avic"))
		return 0;
	__get_cpuid(LEAF_AMD_SVM, &unused, &unused, &unused, &features);
	return features & SVM_X2AVIC ? X2AVIC_IDS : AVIC_IDS;
}

static bool runs_on_emulator(void)
{
	uint32_t highest_leaf, signature[3];

	__cpuid(0x40000000, highest_leaf, signature[0], signature[1], signature[2]);
	(void)highest_leaf;
	return !memcmp(signature, "TCGTCGTCGTCG", sizeof(signature));
}

static uint32_t capability(int kvm_fd, long number)
{
	int value = ioctl(kvm_fd, KVM_CHECK_EXTENSION, number);

	return value > 0 ? (uint32_t)value : 0;
}

struct flush_host host_inspect(int kvm_fd)
{
	enum host_paging paging = find_paging();

	return (struct flush_host){
		.paging = paging,
		.avic_ids = paging == HOST_PAGING_NPT ? count_avic_ids() : 0,
		.max_vcpus = capability(kvm_fd, KVM_CAP_MAX_VCPUS),
		.is_emulated = runs_on_emulator(),
		.has_sregs2 = capability(kvm_fd, KVM_CAP_SREGS2),
		.has_hyperv_flush = capability(kvm_fd, KVM_CAP_HYPERV_TLBFLUSH),
	};
}

/*
 * One vCPU with an id beyond AVIC's tables makes KVM silently turn AVIC off for the whole VM. So
 * added vCPUs stay within the tables, unless the guest itself has such an id.
 */
uint32_t host_spare_vcpus(const struct flush_host *host, uint32_t vcpu_count,
			  uint32_t highest_apic_id)
{
	uint32_t limit = host->max_vcpus;

	if (highest_apic_id < host->avic_ids)
		limit = MIN(limit, host->avic_ids);
	return limit > vcpu_count ? limit - vcpu_count : 0;
}

const char *host_paging_name(enum host_paging paging)
{
	static const char *const names[] = {
		[HOST_PAGING_SHADOW] = "shadow",
		[HOST_PAGING_EPT] = "ept",
		[HOST_PAGING_NPT] = "npt",
	};

	return names[paging];
}

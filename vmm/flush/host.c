// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/flush/host.h"

#include <cpuid.h>
#include <linux/kvm.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>

bool host_read_line(const char *path, char *line, int size)
{
	FILE *file = fopen(path, "re");
	bool found;

	if (!file)
		return false;
	found = fgets(line, size, file);
	fclose(file);
	if (found)
		line[strcspn(line, "\n")] = '\0';
	return found;
}

static bool parameter_is_on(const char *path)
{
	char value[8];

	return host_read_line(path, value, sizeof(value)) && (value[0] == 'Y' || value[0] == '1');
}

/* A kernel with both vendors' KVM built in shows both parameters, whichever is in use. */
static enum host_paging find_paging(void)
{
	if (__builtin_cpu_is("intel"))
		return parameter_is_on("/sys/module/kvm_intel/parameters/ept") ? HOST_PAGING_EPT :
										 HOST_PAGING_SHADOW;
	if (__builtin_cpu_is("amd") && parameter_is_on("/sys/module/kvm_amd/parameters/npt"))
		return HOST_PAGING_NPT;
	return HOST_PAGING_SHADOW;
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
	return (struct flush_host){
		.paging = find_paging(),
		.max_vcpus = capability(kvm_fd, KVM_CAP_MAX_VCPUS),
		.is_emulated = runs_on_emulator(),
		.has_sregs2 = capability(kvm_fd, KVM_CAP_SREGS2),
		.has_hyperv_flush = capability(kvm_fd, KVM_CAP_HYPERV_TLBFLUSH),
	};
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

// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/kvm/vm.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "shared/lib/vm_config.h"

/* One descriptor each for the vCPU, its statistics, and an engine's hidden vCPU. */
#define FILES_PER_VCPU	 3U
#define FILES_PER_DEVICE 6U
#define FILES_BESIDES	 32U

int vm_open_kvm(struct error *error)
{
	int fd = open("/dev/kvm", O_RDWR | O_CLOEXEC);

	if (fd < 0)
		return error_errno(error, "cannot open /dev/kvm");
	/* Of all the capabilities that the VMM needs, KVM gained this one last. */
	if (ioctl(fd, KVM_CHECK_EXTENSION, KVM_CAP_BINARY_STATS_FD) <= 0)
		return error_set(error, "this KVM is too old; the host needs Linux 5.14 or later");
	return fd;
}

static int check_vcpu_limits(const struct vm *vm, const struct vm_config *options,
			     struct error *error)
{
	uint32_t most = (uint32_t)ioctl(vm->kvm_fd, KVM_CHECK_EXTENSION, KVM_CAP_MAX_VCPUS);
	uint32_t ids = (uint32_t)ioctl(vm->kvm_fd, KVM_CHECK_EXTENSION, KVM_CAP_MAX_VCPU_ID);
	uint32_t highest = vm_config_apic_id(options, options->vcpu_count - 1);

	if (options->vcpu_count > most)
		return error_set(error, "%u vCPUs are too many: this host's KVM allows %u",
				 options->vcpu_count, most);
	if (highest >= ids)
		return error_set(error, "APIC id %u is too high: this host's KVM allows up to %u",
				 highest, ids - 1);
	return 0;
}

static int raise_file_limit(const struct vm_config *options, struct error *error)
{
	rlim_t needed = FILES_PER_VCPU * options->vcpu_count + FILES_BESIDES +
			FILES_PER_DEVICE * (options->disk_count + options->share_count);
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return error_errno(error, "cannot read the limit on open files");
	if (limit.rlim_max < needed)
		return error_set(
			error, "this guest needs %lu open files, and the limit is %lu (ulimit -Hn)",
			needed, limit.rlim_max);
	limit.rlim_cur = limit.rlim_max;
	if (setrlimit(RLIMIT_NOFILE, &limit))
		return error_errno(error, "cannot raise the limit on open files");
	return 0;
}

static int enable_capability(const struct vm *vm, uint32_t capability, uint64_t argument)
{
	struct kvm_enable_cap request = { .cap = capability, .args = { argument } };

	return ioctl(vm->fd, KVM_ENABLE_CAP, &request);
}

/* KVM emulates only the local APICs, because its I/O APIC cannot reach an id above 255. */
static int create_machine(struct vm *vm, struct error *error)
{
	uint64_t identity_map = LAYOUT_IDENTITY_MAP;

	vm->fd = (int)TEMP_FAILURE_RETRY(ioctl(vm->kvm_fd, KVM_CREATE_VM, 0));
	if (vm->fd < 0)
		return error_errno(error, "cannot create a VM");
	if (ioctl(vm->fd, KVM_SET_IDENTITY_MAP_ADDR, &identity_map) ||
	    ioctl(vm->fd, KVM_SET_TSS_ADDR, (unsigned long)LAYOUT_TSS))
		return error_errno(error, "cannot place KVM's own pages");
	if (enable_capability(vm, KVM_CAP_SPLIT_IRQCHIP, 0) ||
	    enable_capability(vm, KVM_CAP_X2APIC_API,
			      KVM_X2APIC_API_USE_32BIT_IDS |
				      KVM_X2APIC_API_DISABLE_BROADCAST_QUIRK))
		return error_errno(error, "cannot set up the local APICs");
	return 0;
}

static int add_memory_slots(const struct vm *vm, struct error *error)
{
	for (unsigned int i = 0; i < vm->memory.region_count; i++) {
		const struct memory_region *region = &vm->memory.regions[i];
		struct kvm_userspace_memory_region slot = {
			.slot = i,
			.guest_phys_addr = region->address,
			.memory_size = region->size,
			.userspace_addr = (uintptr_t)region->host,
		};

		if (ioctl(vm->fd, KVM_SET_USER_MEMORY_REGION, &slot))
			return error_errno(error, "KVM refuses %s of RAM at %#" PRIx64,
					   size_format(region->size).text, region->address);
	}
	return 0;
}

static int check_address_width(struct vm *vm, struct error *error)
{
	const struct memory_region *last = &vm->memory.regions[vm->memory.region_count - 1];
	unsigned int bits = cpuid_address_bits(&vm->cpuid);

	if (last->address + last->size > UINT64_C(1) << bits)
		return error_set(error,
				 "RAM would end at %s, and this host's %u address bits reach %s",
				 size_format(last->address + last->size).text, bits,
				 size_format(UINT64_C(1) << bits).text);
	return 0;
}

int vm_create(struct vm *vm, const struct vm_config *options, struct error *error)
{
	vm->kvm_fd = vm_open_kvm(error);
	if (vm->kvm_fd < 0 || check_vcpu_limits(vm, options, error) ||
	    cpuid_read_usable(&vm->cpuid, vm->kvm_fd, error) || check_address_width(vm, error) ||
	    raise_file_limit(options, error) ||
	    memory_map(&vm->memory, options->share_count > 0, error) || create_machine(vm, error) ||
	    add_memory_slots(vm, error))
		return -1;

	vm->vcpu_count = options->vcpu_count;
	vm->highest_apic_id = vm_config_apic_id(options, vm->vcpu_count - 1);
	vm->mtrrs_off = options->mtrrs_off;
	return ending_init(&vm->ending, error);
}

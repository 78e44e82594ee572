// SPDX-License-Identifier: GPL-2.0-only
#include "vmm/base/msr.h"

#include <errno.h>
#include <linux/kvm.h>
#include <sys/ioctl.h>

static int transfer(int vcpu_fd, unsigned long request, uint32_t index, uint64_t *value)
{
	union {
		struct kvm_msrs list;
		char room[sizeof(struct kvm_msrs) + sizeof(struct kvm_msr_entry)];
	} one = { .list.nmsrs = 1 };
	int done;

	one.list.entries[0] = (struct kvm_msr_entry){ .index = index, .data = *value };
	done = ioctl(vcpu_fd, request, &one.list);
	/* KVM reports an MSR that it refuses as a short count. */
	if (done == 0)
		errno = EINVAL;
	*value = one.list.entries[0].data;
	return done == 1 ? 0 : -1;
}

int msr_read(int vcpu_fd, uint32_t index, uint64_t *value)
{
	*value = 0;
	return transfer(vcpu_fd, KVM_GET_MSRS, index, value);
}

int msr_write(int vcpu_fd, uint32_t index, uint64_t value)
{
	return transfer(vcpu_fd, KVM_SET_MSRS, index, &value);
}

/* SPDX-License-Identifier: GPL-2.0-only */
/* The three-vCPU VM in which an engine is tried. */
#ifndef PVFLUSH_VMM_FLUSH_SELFTEST_MACHINE_H
#define PVFLUSH_VMM_FLUSH_SELFTEST_MACHINE_H

#include <linux/kvm.h>

#include "vmm/flush/selftest/layout.h"
#include "vmm/memory.h"

struct selftest_machine {
	int vm_fd;
	struct memory memory;
	int vcpu_fds[SELFTEST_VCPUS];
	struct kvm_run *runs[SELFTEST_VCPUS];
};

/* Leaves every vCPU ready to run. Destroy the machine even if this fails. */
int selftest_machine_create(struct selftest_machine *machine, int kvm_fd, struct error *error);
void selftest_machine_destroy(struct selftest_machine *machine);

static inline void *selftest_ram(const struct selftest_machine *machine, uint64_t address)
{
	return machine->memory.regions[0].host + address;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Reads or writes one MSR of a vCPU that is outside KVM_RUN. Both return 0, or -1 with errno. */
#ifndef PVFLUSH_VMM_BASE_MSR_H
#define PVFLUSH_VMM_BASE_MSR_H

#include <stdint.h>

int msr_read(int vcpu_fd, uint32_t index, uint64_t *value);
int msr_write(int vcpu_fd, uint32_t index, uint64_t value);

#endif

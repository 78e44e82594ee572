/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PVFLUSH_VMM_FLUSH_HYPERCALL_H
#define PVFLUSH_VMM_FLUSH_HYPERCALL_H

struct error;

/* Has KVM hand writes of the hypercall's MSR to the VMM. Replaces any other MSR filter. */
int hypercall_intercept(int vm_fd, struct error *error);

#endif

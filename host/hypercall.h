/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Serves the hypercall, from a hook on KVM's handler of VMCALL and VMMCALL. Calls of these
 * functions must not overlap, and all of them sleep.
 */
#ifndef PVFLUSH_HOST_HYPERCALL_H
#define PVFLUSH_HOST_HYPERCALL_H

#include "shared/kernel/reason.h"

/*
 * Starts to serve, or goes on serving. Each answer from now on offers @features, which are
 * PVFLUSH_FEATURE_* bits. confidential_bind() must have succeeded.
 */
int hypercall_start(u32 features, struct reason *why);

/* Guests then get KVM's answer to an unknown hypercall. Calls in progress still finish. */
void hypercall_stop(void);

/* For unloading, after hypercall_stop() and hooks_wait_until_unused(). */
void hypercall_free_memory(void);

#endif

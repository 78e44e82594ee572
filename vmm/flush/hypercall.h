/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Offers the hypercall to a guest, and serves it. The guest finds the number of an MSR in CPUID,
 * and writes the address of a batch to that MSR. KVM hands the write to the vCPU's thread, which
 * checks the batch, carries it out, and stores a status in it. Whatever the guest gets wrong is
 * reported to the guest alone.
 */
#ifndef PVFLUSH_VMM_FLUSH_HYPERCALL_H
#define PVFLUSH_VMM_FLUSH_HYPERCALL_H

#include "vmm/flush/engine.h"

/*
 * Sets the hooks, the MSR filter and two CPUID leaves of @vm, which has no vCPU yet. The guest is
 * offered flushes unless @engine is NULL, and discards if @reclaim. Returns NULL on failure.
 */
struct flush_extension *hypercall_attach(struct vm *vm, const struct flush_engine *engine,
					 bool reclaim, struct error *error);

#endif

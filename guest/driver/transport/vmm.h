/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The pvflush hypercall as a VMM serves it: announced by CPUID, and made by writing a batch's
 * address to an MSR. docs/hypercall.md has the semantics.
 *
 * Only the VMM can populate or discard the guest's memory, so those batches come here whichever
 * transport carries the flushes. For that reason this transport needs no start.
 */
#ifndef PVFLUSH_VMM_H
#define PVFLUSH_VMM_H

#include "transport/transport.h"

extern const struct transport vmm_transport;

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The transport that flushes by Hyper-V's hypercall, which KVM serves too. It serves nothing but
 * flushes, and always drops the whole TLB of each vCPU that is named, global entries included.
 *
 * It is used only with hyperv=1, because it needs a host with nested paging, which a guest cannot
 * detect. docs/install.md has the other conditions.
 */
#ifndef PVFLUSH_HYPERV_H
#define PVFLUSH_HYPERV_H

#include "transport/transport.h"

extern const struct transport hyperv_transport;

#endif

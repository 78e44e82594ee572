/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The helper engine, for hosts with EPT or NPT. KVM's emulation of Hyper-V can flush other vCPUs
 * without waking them, but only at the request of a vCPU. A "helper" is a hidden vCPU that makes
 * this request for the VMM. A halted target stays asleep, and a running one never leaves KVM_RUN.
 *
 * The environment variable PVFLUSH_MAX_HELPERS limits the number of helpers.
 */
#ifndef PVFLUSH_VMM_FLUSH_HELPER_H
#define PVFLUSH_VMM_FLUSH_HELPER_H

#include "vmm/flush/engine.h"

extern const struct flush_engine helper_engine;

#endif

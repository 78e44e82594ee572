/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lazy engine, which works under every kind of paging. It makes each target leave KVM_RUN and
 * drop its MMU. A halted target's thread wakes once for any number of flushes, and runs no guest
 * code. The engine relies on the guest to submit a reset after an INIT, as docs/hypercall.md asks.
 */
#ifndef PVFLUSH_VMM_FLUSH_LAZY_H
#define PVFLUSH_VMM_FLUSH_LAZY_H

#include "vmm/flush/engine.h"

extern const struct flush_engine lazy_engine;

/* A control for tests, which LOSES FLUSHES: its targets leave KVM_RUN, but keep their MMUs. */
extern const struct flush_engine kick_only_control;

#endif

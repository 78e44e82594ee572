/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tries an engine on this host, in a VM of its own: a global page is remapped,
 * and then read by one vCPU that spins and one that has been halted.
 */
#ifndef PVFLUSH_VMM_FLUSH_SELFTEST_SELFTEST_H
#define PVFLUSH_VMM_FLUSH_SELFTEST_SELFTEST_H

#include "vmm/flush/engine.h"

struct selftest_result {
	uint32_t reads;
	uint32_t stale;
};

/* Fails only if the test cannot be carried out. Uses SIGURG while it runs. */
int selftest_run(int kvm_fd, const struct flush_host *host, const struct flush_engine *engine,
		 struct selftest_result *result, struct error *error);

#endif

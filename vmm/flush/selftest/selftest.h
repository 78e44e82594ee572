/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tries an engine on this host, in a VM of its own: a page is remapped and flushed,
 * and then read by one vCPU that spins and one that has been halted.
 */
#ifndef PVFLUSH_VMM_SELFTEST_TRIAL_H
#define PVFLUSH_VMM_SELFTEST_TRIAL_H

#include "vmm/flush/flush.h"

enum trial_case {
	CASE_GLOBAL, /* the page is global */
	CASE_PCID, /* its entry belongs to a PCID that is not in use during the flush */
	CASE_MOVING, /* the readers change host CPUs between the flush and the read */
	CASE_COUNT
};

struct trial_result {
	uint32_t reads; /* 0 for a case that this host cannot have */
	uint32_t stale;
};

/* CASE_MOVING needs two host CPUs that this process may use. */
bool trial_can_move(void);

/* Fails only if the case cannot be played to its end. It forks, so call it before any thread. */
int trial_run(const struct flush_engine *engine, enum trial_case which, struct trial_result *result,
	      struct error *error);

#endif

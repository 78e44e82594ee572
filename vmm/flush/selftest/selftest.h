/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Tries an engine on this host, in a VM of three vCPUs. In each round the "writer" points a page,
 * the "probe", at another frame, and the engine flushes. Two readers then read the probe: the
 * "spinner", which has been running all along, and the "sleeper", which has been halted. A read is
 * stale if it does not find the new frame.
 */
#ifndef PVFLUSH_VMM_FLUSH_SELFTEST_SELFTEST_H
#define PVFLUSH_VMM_FLUSH_SELFTEST_SELFTEST_H

#include "vmm/flush/engine.h"

enum selftest_case {
	CASE_GLOBAL, /* the probe is a global page */
	CASE_PCID, /* the probe's TLB entry belongs to a PCID that is not in use during the flush */
	CASE_MOVING, /* the readers change host CPUs between the flush and the read */
	CASE_COUNT
};

struct selftest_result {
	uint32_t reads; /* 0 if this host cannot run the case */
	uint32_t stale;
};

/* Whether this process may use two host CPUs, as CASE_MOVING needs. */
bool selftest_can_move(void);

/*
 * Fails only if the case cannot be run to its end: stale reads are counted in @result. It forks,
 * so call it before any other thread starts.
 */
int selftest_run(const struct flush_engine *engine, enum selftest_case which,
		 struct selftest_result *result, struct error *error);

#endif

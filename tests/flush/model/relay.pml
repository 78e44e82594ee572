/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Callers sharing flushes through the relay (in vmm/flush/helper.c). What the C code
 * does under its mutex is one step, and a condition variable is a guard.
 *
 * Checked: a caller returns only after a flush of its own target that began after
 * its page-table write; and every call returns. Each MUTANT_ has to fail.
 */
#define CALLERS 3
#define CALLS	2

byte requested, started, finished;
byte next_targets; /* caller C wants target C flushed */
byte stale; /* bit C: target C's TLB may predate caller C's last write */

active [CALLERS] proctype caller()
{
	byte me = 1 << _pid, call, ticket;

	for (call : 1 .. CALLS) {
		stale = stale | me;
		atomic {
#ifdef MUTANT_JOIN_FLUSH_UNDER_WAY
			ticket = finished + 1;
#else
			ticket = started + 1;
#endif
#ifndef MUTANT_NO_REQUEST
			requested = ticket;
#endif
#ifdef MUTANT_NO_MERGE
			next_targets = me
#else
			next_targets = next_targets | me
#endif
		}
		finished >= ticket;
		assert(!(stale & me))
	}
}

active proctype relay()
{
	byte targets;

end:	do
	:: atomic { requested > started -> targets = next_targets; next_targets = 0; started++ }
	   stale = stale & ~targets;
	   finished = started
	od
}

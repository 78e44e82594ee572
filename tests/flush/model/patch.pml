/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The kernel's three steps of patching an instruction, with broadcasts that spare sleepers (in
 * guest/driver/broadcast/spare_text.c). A CPU fetches the first byte and the rest apart, at any time
 * ahead, and afresh when it is serialised. After a trap on the INT3, it looks the patch up with
 * interrupts off.
 *
 * IDLE_CODE: CPUs run the instruction also while they count as asleep.
 *
 * Checked: no CPU runs a mixture, or traps once the patch is forgotten. Each MUTANT_ has to fail.
 */
#define CPUS 2

mtype = { OLD, INT3, NEW }

mtype first = OLD, rest = OLD;
mtype fetched_first[CPUS] = OLD, fetched_rest[CPUS] = OLD;
bool forgotten, asleep[CPUS], interrupted[CPUS];

inline serialise(c)
{
	fetched_first[c] = first;
	fetched_rest[c] = rest
}

active [CPUS] proctype cpu()
{
end:	do
	:: fetched_first[_pid] = first
	:: fetched_rest[_pid] = rest
	:: asleep[_pid] = !asleep[_pid]
	:: atomic { !asleep[_pid] && interrupted[_pid] -> serialise(_pid); interrupted[_pid] = false }
#ifdef IDLE_CODE
	:: true ->
#else
	:: !asleep[_pid] ->
#endif
		if
		:: atomic { fetched_first[_pid] != INT3 -> assert(fetched_first[_pid] == fetched_rest[_pid]) }
		:: else -> assert(!forgotten)
		fi
	od
}

inline broadcast(sparing, hypercall)
{
	for (i : 0 .. CPUS - 1) {
		spared[i] = sparing && asleep[i]
	}
	for (i : 0 .. CPUS - 1) {
		if
		:: atomic { spared[i] && hypercall -> serialise(i) }
		:: else
		fi
	}
	for (i : 0 .. CPUS - 1) {
		interrupted[i] = !(spared[i] && asleep[i])
	}
	for (i : 0 .. CPUS - 1) {
		!interrupted[i]
	}
}

#ifndef MUTANT_FIRST_NOT_SERIALISED
#define MUTANT_FIRST_NOT_SERIALISED false
#endif
#ifndef MUTANT_SECOND_NOT_SERIALISED
#define MUTANT_SECOND_NOT_SERIALISED false
#endif
#if defined(IDLE_CODE) && !defined(MUTANT_NO_FALLBACK)
#define SPARE_LAST false
#else
#define SPARE_LAST true
#endif

active proctype patcher()
{
	bool spared[CPUS];
	byte i;

	first = INT3;
	broadcast(true, !MUTANT_FIRST_NOT_SERIALISED);
	rest = NEW;
	broadcast(true, !MUTANT_SECOND_NOT_SERIALISED);
	first = NEW;
	broadcast(SPARE_LAST, true);
	forgotten = true
}

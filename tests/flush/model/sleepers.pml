/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A broadcast that spares sleeping CPUs (in guest/driver/broadcast/sleepers.c), among CPUs that wake,
 * work and sleep again at any moment.
 *
 * The sender unlinks something, broadcasts, and frees it, as it would a page table.
 * A CPU can find it in memory until the unlink, and in its TLB until that is flushed.
 * It uses what it has found with interrupts off.
 *
 * WALK: there is no cache, and no hypercall.
 *
 * Checked: nobody uses it once it is freed. Each MUTANT_ has to fail.
 */
#define CPUS 3

#ifdef WALK
#define CACHES false
#else
#define CACHES true
#endif

bool linked = true, freed;
bool asleep[CPUS], cached[CPUS], interrupted[CPUS];

inline use_with_interrupts_off()
{
	atomic { found = linked || cached[_pid]; cached[_pid] = found && CACHES }
	assert(!(found && freed));
	found = false
}

active [CPUS] proctype cpu()
{
	bool found;

end:	do
	:: atomic { !asleep[_pid] && interrupted[_pid] -> cached[_pid] = false; interrupted[_pid] = false }
	:: !asleep[_pid] -> use_with_interrupts_off()
	:: asleep[_pid] = !asleep[_pid]
	od
}

inline look()
{
	for (i : 0 .. CPUS - 1) {
		spared[i] = spared[i] && asleep[i]
	}
}

/* Without the IPI's wait: a CPU may be anywhere meanwhile. */
inline hypercall()
{
	for (i : 0 .. CPUS - 1) {
		if
#ifdef MUTANT_HYPERCALL_FAILS_UNSEEN
		:: skip
#endif
		:: cached[i] = cached[i] && !spared[i]
		fi
	}
}

active proctype sender()
{
	bool spared[CPUS] = true;
	byte i;

#ifdef MUTANT_LOOK_BEFORE_STORE
	look();
	linked = false;
#else
	linked = false;
#ifndef MUTANT_SPARE_EVERYONE
	look();
#endif
#endif

#ifndef WALK
#ifdef MUTANT_BOTH_LOOKS_FIRST
	look();
#endif
	hypercall();
#ifdef MUTANT_SPARE_LATE_SLEEPERS
	for (i : 0 .. CPUS - 1) {
		spared[i] = true
	}
#endif
#if !defined(MUTANT_NO_SECOND_LOOK) && !defined(MUTANT_BOTH_LOOKS_FIRST)
	look();
#endif
#endif

	for (i : 0 .. CPUS - 1) {
		interrupted[i] = !spared[i]
	}
	for (i : 0 .. CPUS - 1) {
		!interrupted[i]
	}
	freed = true
}

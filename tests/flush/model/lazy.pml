/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lazy engine (vmm/flush/lazy.c), with as much of KVM as it relies on.
 * Each atomic operation of the C code is one step. Sequential consistency is assumed.
 *
 * Checked: once a flush has returned, no target runs guest code with an entry
 * that is older than the flush; and every call returns.
 *
 * vCPUs below CALLERS make CALLS flushes each. With KEXEC, the last vCPU, which
 * must not be a caller, is sent INIT. Each MUTANT_ removes one safeguard, and has to fail.
 */
#ifndef CALLERS
#define CALLERS 2
#endif
#ifndef CALLS
#define CALLS 1
#endif
/* How often each vCPU may halt or leave KVM_RUN of its own accord. */
#ifndef EVENTS
#define EVENTS 1
#endif
#ifndef VCPUS
#define VCPUS 3
#endif
#define LAST (VCPUS - 1)

/* Written out, because the steps of a loop would multiply the states. */
#if VCPUS == 2
#define EACH_VCPU(step) step(0); step(1)
#else
#define EACH_VCPU(step) step(0); step(1); step(2)
#endif

/* The VMM. "waiters" stands for the count of exits and the futex: a bit for each caller. */
bool inside[VCPUS], marked[VCPUS], kicked[VCPUS], armed[VCPUS];
byte waiters[VCPUS];

/* KVM. "moved": the steal-time version is not what it was at arming. */
bool in_guest[VCPUS], mmu_dropped[VCPUS], moved[VCPUS], no_steal_time[VCPUS];

/* The guest. Bit C of stale[V]: V's TLB may predate caller C's last page-table write. */
byte stale[VCPUS];
byte returned; /* bit C: the flush for that write has returned */
byte calling;
mtype = { UP, INIT_SENT, RESTARTED, UP_AGAIN };
mtype last_vcpu = UP;

#define ME	      (1 << self)
#define SAFE(v)	      (!in_guest[v] || !(stale[v] & returned))
#define CAN_NAME_LAST (last_vcpu == UP || last_vcpu == UP_AGAIN)

inline before_run()
{
#ifndef MUTANT_KICK_CLEARED_LATE
	kicked[self] = false;
#endif
	if
	:: atomic { !marked[self] -> inside[self] = true }
	:: marked[self] ->
#ifndef MUTANT_NO_TOGGLE
		mmu_dropped[self] = true;
#endif
		if
		:: !no_steal_time[self] -> moved[self] = false; armed[self] = true
		:: else
		fi;
		atomic { marked[self] = false; inside[self] = true }
	fi;
#ifdef MUTANT_KICK_CLEARED_LATE
	kicked[self] = false
#endif
}

inline leave()
{
	atomic { inside[self] = false; waiters[self] = 0 }
}

/* The version is raised before the MMU is reloaded. */
inline prepare_entry()
{
	moved[self] = moved[self] || !no_steal_time[self];
	atomic {
		if
		:: mmu_dropped[self] -> mmu_dropped[self] = false; stale[self] = 0
		:: else
		fi
	}
}

inline set_mark(v)
{
	atomic {
		must_kick = inside[v] && !marked[v];
#ifdef MUTANT_SHARER_DOES_NOT_WAIT
		to_await = to_await | must_kick << v;
#else
		to_await = to_await | inside[v] << v;
#endif
		marked[v] = true
	}
	atomic { kicked[v] = kicked[v] || must_kick; must_kick = false }
}

inline mark(v)
{
	if
	:: v == self
	:: v != self && !armed[v] -> set_mark(v)
	:: v != self && armed[v] ->
#ifndef MUTANT_NO_VERSION_CHECK
		if
		:: moved[v] -> set_mark(v)
		:: else
		fi
#endif
	fi
}

inline await(v)
{
	atomic {
		if
		:: (to_await >> v & 1) && inside[v] && marked[v] -> waiters[v] = waiters[v] | ME
		:: else
		fi
	}
	!(waiters[v] & ME)
}

inline flush()
{
	EACH_VCPU(mark);
#ifndef MUTANT_NO_WAIT
	EACH_VCPU(await);
#endif
	atomic {
		returned = returned | ME;
		calling--;
		for (target : 0 .. LAST) {
			assert(SAFE(target))
		}
		target = 0;
		to_await = 0
	}
}

inline write_page_tables()
{
	returned = returned & ~ME;
	for (target : 0 .. LAST) {
		stale[target] = stale[target] | (target != self) << self
	}
	target = 0
}

active [VCPUS] proctype vcpu()
{
	byte self = _pid, calls, events, target, to_await;
	bool halted, hypercall, must_kick;

user_space:
	before_run();

in_kvm:
	if
	:: kicked[self] -> goto exit
	:: atomic { halted -> halted = false }; goto in_kvm
	:: atomic {
		/* INIT flushes, and turns steal time off, without leaving KVM_RUN. */
		self == LAST && last_vcpu == INIT_SENT ->
		no_steal_time[self] = true;
		mmu_dropped[self] = true;
		halted = false;
		last_vcpu = RESTARTED
	   };
	   goto in_kvm
	:: !halted -> prepare_entry()
	fi;
	atomic { in_guest[self] = true; assert(SAFE(self)) }

	/* A vCPU may stay in the guest for ever. */
end_running:
	atomic {
		if
		:: kicked[self] || (self == LAST && last_vcpu == INIT_SENT)
		:: events < EVENTS -> events++; halted = true
		:: events < EVENTS -> events++; in_guest[self] = false; goto exit
		:: self < CALLERS && calls < CALLS && CAN_NAME_LAST ->
			calls++;
			calling++;
			hypercall = true;
			write_page_tables();
			in_guest[self] = false;
			goto exit
		fi;
		in_guest[self] = false
	}
	goto in_kvm;

exit:
	armed[self] = false;
#ifndef MUTANT_CALLER_STAYS_INSIDE
	leave();
#endif
	if
	:: hypercall -> hypercall = false; flush()
	:: else
	fi;
#ifdef MUTANT_CALLER_STAYS_INSIDE
	leave();
#endif
	goto user_space
}

#ifdef KEXEC
/* A new kernel restarts the last vCPU, and names it in no flush until it has reset the engine. */
active proctype kexec()
{
end:	atomic { calling == 0 -> last_vcpu = INIT_SENT }
	last_vcpu == RESTARTED;
#ifndef MUTANT_NO_RESET
	armed[LAST] = false;
#endif
	last_vcpu = UP_AGAIN
}
#endif

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts how often flushes wake halted CPUs. The first CPU flushes, and each of the others halts
 * once, and again whenever it wakes. KVM's count of halts comes from the VMM's --guest-counters.
 *
 *   flushes=N   the number of hypercalls
 *   ipis=N      the control: the number of IPIs that each halted CPU is sent afterwards
 */
#include "shared/protocol/ports.h"
#include "tests/flush/guest/guest.h"

#define PORT_HALT_EXITS (PORT_COUNTERS + COUNTER_HALT_EXITS * COUNTER_WIDTH)

static _Atomic uint32_t wakeups;

/* Returns once every CPU has reached the barrier @number, from 1 up. No CPU halts in it. */
static void barrier(struct cpu *cpu, uint32_t number)
{
	static _Atomic uint32_t arrivals;

	arrivals++;
	while (arrivals < number * cpu_count)
		spin_once(cpu);
}

static _Noreturn void stay_halted(struct cpu *cpu)
{
	/* The IPI of start_other_cpus() may still be pending. It merges with this one. */
	barrier(cpu, 1);
	wake(cpu);
	halt_until_interrupt();

	/* The first CPU reads KVM's count between these two. */
	barrier(cpu, 2);
	barrier(cpu, 3);
	for (;; wakeups++)
		halt_until_interrupt();
}

static void count_with_flushes(struct cpu *cpu)
{
	uint32_t before;

	barrier(cpu, 1);
	barrier(cpu, 2);
	before = read_port(PORT_HALT_EXITS);
	barrier(cpu, 3);
	while (read_port(PORT_HALT_EXITS) - before < cpu_count - 1)
		continue;

	pvflush_batch_add_flush_all(begin_batch(cpu, cpu));
	for (uint64_t left = option("flushes", 1000); left; left--)
		submit_or_fail(cpu);
	report("halt_exits", read_port(PORT_HALT_EXITS) - before);
	report("wakeups", wakeups);
}

/* Each round waits for the CPUs' own answers, and never for the count that it reports. */
static void count_with_ipis(struct cpu *cpu)
{
	uint32_t before = read_port(PORT_HALT_EXITS);

	for (uint64_t left = option("ipis", 20); left; left--) {
		uint32_t all_answered = wakeups + cpu_count - 1;

		wake_others();
		while (wakeups < all_answered)
			spin_once(cpu);
	}
	report("halt_exits_with_ipis", read_port(PORT_HALT_EXITS) - before);
}

void idle_scenario(struct cpu *cpu)
{
	if (cpu->rank)
		stay_halted(cpu);
	count_with_flushes(cpu);
	count_with_ipis(cpu);
}

// SPDX-License-Identifier: GPL-2.0-only
/* What flushes cost halted CPUs, by KVM's own counters. It needs the VMM's --guest-counters. */
#include "shared/protocol/ports.h"
#include "tests/flush/guest/guest.h"

#define PORT_HALT_EXITS (PORT_COUNTERS + COUNTER_HALT_EXITS * COUNTER_WIDTH)

static void flush_repeatedly(const struct cpu *cpu, uint64_t count)
{
	pvflush_batch_add_flush_all(begin_batch(cpu, cpu));
	while (count--)
		submit_or_fail(cpu);
}

static _Atomic uint32_t resting, wakeups;

void idle_scenario(struct cpu *cpu)
{
	uint32_t halt_exits, woken, before, tries = 0;

	if (cpu->rank) {
		for (resting++;; wakeups++)
			halt_until_interrupt();
	}
	while (resting < cpu_count - 1)
		flush_repeatedly(cpu, 1);

	/* A CPU may be late in reaching its HLT. Flushes that woke CPUs would spoil every try. */
	do {
		before = read_port(PORT_HALT_EXITS);
		woken = wakeups;
		flush_repeatedly(cpu, option("flushes", 1000));
		woken = wakeups - woken;
		halt_exits = read_port(PORT_HALT_EXITS) - before;
	} while ((halt_exits || woken) && ++tries < 4 * cpu_count);
	report("halt_exits", halt_exits);
	report("wakeups", woken);

	/* The control: an IPI does show in the count. */
	before = read_port(PORT_HALT_EXITS);
	wake_others();
	do
		halt_exits = read_port(PORT_HALT_EXITS) - before;
	while (halt_exits < cpu_count - 1);
	report("halt_exits_after_ipi", halt_exits);
}

// SPDX-License-Identifier: GPL-2.0-only
/* What flushes cost halted CPUs, by KVM's own counters. It needs the VMM's --guest-counters. */
#include "tests/flush/guest/guest.h"

#define PORT_HALT_EXITS 0x610

static void flush_repeatedly(const struct cpu *cpu, uint64_t count)
{
	pvflush_batch_add_flush_all(begin_batch(cpu, cpu));
	while (count--)
		submit_or_fail(cpu);
}

static _Atomic uint32_t resting, wakeups;

/* Every other CPU's last HLT is counted once the total has stood still for many calls. */
static uint32_t settled_halt_exits(const struct cpu *cpu)
{
	uint32_t before, after = read_port(PORT_HALT_EXITS);

	do {
		before = after;
		flush_repeatedly(cpu, 200);
		after = read_port(PORT_HALT_EXITS);
	} while (resting < cpu_count - 1 || after != before);
	return after;
}

void idle_scenario(struct cpu *cpu)
{
	uint32_t halt_exits, wakeups_before;

	if (cpu->rank) {
		for (resting++;; wakeups++)
			halt_until_interrupt();
	}
	halt_exits = settled_halt_exits(cpu);
	wakeups_before = wakeups;
	flush_repeatedly(cpu, option("flushes", 1000));
	report("halt_exits", read_port(PORT_HALT_EXITS) - halt_exits);
	report("wakeups", wakeups - wakeups_before);

	/* The control: an IPI does show in both counts. */
	wakeups_before = wakeups;
	wake_others();
	while (wakeups - wakeups_before < cpu_count - 1)
		flush_repeatedly(cpu, 1);
	report("halt_exits_after_ipi", settled_halt_exits(cpu) - halt_exits);
}

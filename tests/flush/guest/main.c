// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>

#include "tests/flush/guest/guest.h"

/* The whole test in one boot, for the author of a VMM. It needs three CPUs or more. */
static void verdict_scenario(struct cpu *cpu)
{
	if (!cpu->rank && (cpu_count < 3 || !(hypercall_features & PVFLUSH_FEATURE_FLUSH)))
		fail(cpu_count < 3 ? "too_few_cpus" : "no_flush_feature", 1);
	malformed_scenario(cpu);
	stale_scenario(cpu);
	if (stale_reads())
		end_with_verdict("fail");
	end_with_verdict(control_was_stale() ? "pass" : "inconclusive");
}

static const struct scenario {
	const char *name;
	void (*set_up)(void);
	void (*run)(struct cpu *cpu);
} scenarios[] = {
	{ "remap", stale_set_up, stale_scenario },
	{ "idle", NULL, idle_scenario },
	{ "malformed", NULL, malformed_scenario },
	{ "rewrite", NULL, rewrite_scenario },
	{ "storm", NULL, storm_scenario },
	{ "verdict", stale_set_up, verdict_scenario },
	{ "guards", NULL, kvm_guards_scenario },
	{ "cost", NULL, kvm_cost_scenario },
	{ "nested_call", NULL, nested_call_scenario },
};

static const struct scenario *chosen_scenario(void)
{
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (has_word(scenarios[i].name))
			return &scenarios[i];
	fail("no_scenario", 1);
}

/* The run is over when the first CPU's scenario returns. */
static _Noreturn void run_scenario(struct cpu *cpu)
{
	const struct scenario *scenario = chosen_scenario();

	if (cpu != cpus[0]) {
		scenario->run(cpu);
		halt_for_good();
	}
	/* That scenario also runs where nothing serves the hypercall. */
	if (scenario->run != kvm_cost_scenario)
		find_hypercall();
	if (scenario->set_up)
		scenario->set_up();
	start_other_cpus();
	scenario->run(cpu);
	report("finished", 1);
	power_off();
}

void guest_main(struct cpu *cpu, uint32_t apic_id)
{
	cpu_start(cpu, apic_id, run_scenario);
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stddef.h>

#include "tests/flush/guest/guest.h"

static const struct scenario {
	const char *name;
	void (*set_up)(void);
	void (*run)(struct cpu *cpu);
} scenarios[] = {
	{ "remap", stale_set_up, stale_scenario }, { "idle", NULL, idle_scenario },
	{ "malformed", NULL, malformed_scenario }, { "rewrite", NULL, rewrite_scenario },
	{ "storm", NULL, storm_scenario },
};

static const struct scenario *chosen_scenario(void)
{
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(scenarios[0]); i++)
		if (has_word(scenarios[i].name))
			return &scenarios[i];
	report("no_scenario", 1);
	power_off();
}

/* The run is over when the first CPU's scenario returns. */
static _Noreturn void run_scenario(struct cpu *cpu)
{
	const struct scenario *scenario = chosen_scenario();

	if (cpu != cpus[0]) {
		scenario->run(cpu);
		halt_for_good();
	}
	find_hypercall();
	report("features", hypercall_features);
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

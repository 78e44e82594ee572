// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/plan.h"

#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "cli/host.h"
#include "shared/lib/message.h"
#include "guest/bench/knobs.h"

#define DEFAULT_REPEAT	3
#define DEFAULT_TIMEOUT 3600

#define GUEST_OWN_MEMORY (768 * MIB)
#define MEMORY_PER_CPU	 (8 * MIB)

static uint64_t largest_series(const struct plan *plan)
{
	uint64_t largest = 0;

	for (size_t i = 0; i < plan->series_count; i++) {
		const struct series *series = &plan->series[i];
		uint64_t size =
			series->pages * series->workload->page_size + 2 * MIB * series->held;

		largest = MAX(largest, size + (plan->here ? 0 : series->workload->extra_memory));
	}
	return largest;
}

uint64_t plan_memory_needed(const struct plan *plan, uint32_t cpus)
{
	uint64_t pages = largest_series(plan);

	/* Struct pages take a 64th, and as much again may be needed to restore them. */
	return size_round_up(pages + pages / 32 + GUEST_OWN_MEMORY + cpus * MEMORY_PER_CPU,
			     256 * MIB);
}

static int check_memory(const struct plan *plan)
{
	uint64_t available = host_memory_available();
	uint64_t given = plan->machine.memory;
	uint64_t needed = 0;

	for (size_t i = 0; i < plan->cpus.count; i++)
		needed = MAX(needed, plan_memory_needed(plan, plan->cpus.items[i]));
	if (plan->here)
		needed = size_round_up(largest_series(plan), MIB);

	/* The estimate is generous, so --memory may undercut it as long as the pages fit. */
	if (given && given < largest_series(plan) + GUEST_OWN_MEMORY / 4)
		return fail_usage("--memory %s cannot hold these workloads: they need %s",
				  size_format(given).text, size_format(needed).text);
	if (!plan->machine.hugepages && (given ?: needed) > available)
		return fail_usage(
			"these workloads need %s of memory, and this machine has %s available; lower --pages",
			size_format(given ?: needed).text, size_format(available / MIB * MIB).text);
	return STATUS_OK;
}

static int choose_modes(struct plan *plan)
{
	bool no_driver = plan->here ? access(DRIVER_STATE, F_OK) : plan->machine.no_driver;

	if (no_driver && (plan->modes & ~STOCK_MODES))
		return fail_usage("without the driver loaded, the only modes are off and stock");
	if (!plan->modes)
		plan->modes = no_driver ? STOCK_MODES : ALL_MODES;

	if ((plan->modes & MODE_BIT(MODE_PV)) && !(plan->modes & MODE_BIT(MODE_BATCH))) {
		notice("adding the mode batch, which shows the hypercall's own share of pv");
		plan->modes |= MODE_BIT(MODE_BATCH);
	}
	return STATUS_OK;
}

static int add_series(struct plan *plan, const struct workload *workload)
{
	size_t sizes = plan->pages.count ?: 1;
	size_t added = sizes * plan->held.count;

	if (!(workload->modes & plan->modes))
		return fail_usage("the workload %s has none of the chosen modes", workload->name);
	if (workload->needs_driver && plan->machine.no_driver)
		return fail_usage("the workload %s needs the driver", workload->name);
	if (workload->needs_reclaim && plan->machine.hugepages)
		return fail_usage("the workload %s cannot run with --hugepages", workload->name);
	plan->machine.reclaim |= workload->needs_reclaim;

	plan->series = checked(
		reallocarray(plan->series, plan->series_count + added, sizeof(*plan->series)));
	for (size_t i = 0; i < added; i++)
		plan->series[plan->series_count++] = (struct series){
			.workload = workload,
			.pages = plan->pages.items[i % sizes] ?: workload->default_pages,
			.held = plan->held.items[i / sizes],
			.modes = workload->modes & plan->modes,
		};
	return STATUS_OK;
}

static void default_to(struct strings *list, const char *value)
{
	if (!list->count)
		strings_add(list, value);
}

static int check_here(const struct plan *plan)
{
	const struct machine *machine = &plan->machine;

	if (plan->kernels.count || plan->vmms.count || plan->engines.count || plan->cpus.count ||
	    machine->memory || machine->append.count > 1 || machine->no_driver || machine->driver ||
	    machine->pin || machine->hugepages || machine->lab != LAB_AUTO)
		return fail_usage(
			"--here measures this machine as it is, and takes no option that describes a guest");
	if (geteuid())
		return fail("--here resizes this machine's huge-page pools, which needs root");
	if (access(HVO_SWITCH, F_OK))
		return fail("this kernel cannot do HVO: it has no " HVO_SWITCH);
	return STATUS_OK;
}

int plan_complete(struct plan *plan)
{
	int status = plan->here ? check_here(plan) : STATUS_OK;

	default_to(&plan->kernels, "6.1");
	default_to(&plan->vmms, "builtin");
	default_to(&plan->engines, "auto");
	default_to(&plan->workloads, "pool");
	if (!plan->cpus.count)
		plan->cpus = (struct numbers){ { 2, 4, 16 }, 3 };
	plan->held.count = plan->held.count ?: 1;
	plan->repeat = plan->repeat ?: DEFAULT_REPEAT;
	if (plan->machine.timeout < 0)
		plan->machine.timeout = DEFAULT_TIMEOUT;

	status = status ?: choose_modes(plan);
	for (const struct workload *workload = workloads; !status && workload->name; workload++)
		if (strings_contain(&plan->workloads, workload->name))
			status = add_series(plan, workload);
	return status ?: check_memory(plan);
}

void plan_free(struct plan *plan)
{
	strings_free(&plan->kernels);
	strings_free(&plan->vmms);
	strings_free(&plan->engines);
	strings_free(&plan->workloads);
	machine_free(&plan->machine);
	free(plan->series);
}

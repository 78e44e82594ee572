// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/bench.h"

#include <stdlib.h>

#include "cli/bench/measure.h"
#include "cli/guest/kernel.h"
#include "cli/host.h"
#include "cli/lab.h"
#include "cli/launch/launcher.h"
#include "shared/lib/message.h"
#include "shared/lib/signals.h"

struct boots {
	struct machine *machines;
	size_t count;
};

static void add_boots(struct boots *boots, const struct plan *plan, struct machine machine)
{
	for (size_t i = 0; i < plan->cpus.count; i++) {
		machine.cpus = plan->cpus.items[i];
		machine.memory = plan->machine.memory ?: plan_memory_needed(plan, machine.cpus);
		if (machine.hugepages && !plan->machine.memory)
			machine.memory = size_round_up(machine.memory, GIB);
		boots->machines =
			checked(reallocarray(boots->machines, boots->count + 1, sizeof(machine)));
		boots->machines[boots->count++] = machine;
	}
}

static void add_kernel_boots(struct boots *boots, const struct plan *plan, struct machine machine)
{
	for (size_t vmm = 0; vmm < plan->vmms.count; vmm++) {
		launcher_find(plan->vmms.items[vmm], &machine.launcher);
		machine.engine = NULL;
		if (machine.launcher != &launcher_builtin) {
			add_boots(boots, plan, machine);
			continue;
		}
		for (size_t engine = 0; engine < plan->engines.count; engine++) {
			machine.engine = plan->engines.items[engine];
			add_boots(boots, plan, machine);
		}
	}
}

/* A kernel that cannot be had should not come to light after an hour of measuring the others. */
static int check_boot(const struct plan *plan, const struct machine *machine)
{
	struct kernel kernel;
	bool use_lab;
	int status = kernel_find(&kernel, machine, true);

	if (!status && !kernel.driver && (plan->modes & ~STOCK_MODES))
		status = fail_usage("a kernel given by path needs --driver, or --mode off,stock");
	kernel_free(&kernel);
	return status ?: lab_decide(machine, &use_lab);
}

static int list_boots(struct boots *boots, const struct plan *plan)
{
	struct machine machine = plan->machine;
	int status = STATUS_OK;

	for (size_t i = 0; i < plan->kernels.count; i++) {
		machine.kernel = plan->kernels.items[i];
		add_kernel_boots(boots, plan, machine);
	}
	for (size_t i = 0; !status && i < boots->count; i += plan->cpus.count)
		status = check_boot(plan, &boots->machines[i]);
	return status;
}

static int measure_boots(const struct boots *boots, const struct plan *plan,
			 const struct outputs *outputs, json_t *run)
{
	json_t *results = json_object_get(run, "results");
	int first_status = STATUS_OK;

	for (size_t i = 0; i < boots->count && !signals_stop_request(); i++) {
		const struct machine *machine = &boots->machines[i];
		char *title = format_text("[%zu/%zu] kernel %s, %s, %u vCPUs", i + 1, boots->count,
					  machine->kernel, machine->launcher->name, machine->cpus);
		int status = measure_in_guest(plan, machine, title, results);

		free(title);
		first_status = first_status ?: status;
		if (json_array_size(results))
			outputs_checkpoint(outputs, run);
	}
	return first_status;
}

static json_t *describe_host(const struct boots *boots)
{
	json_t *host = host_describe();

	for (size_t i = 0; i < boots->count; i++) {
		bool use_lab;

		lab_decide(&boots->machines[i], &use_lab);
		if (use_lab) {
			json_object_set(host, "lab", json_true());
			json_object_set_new(host, "lab_kernel", lab_kernel_release());
			break;
		}
	}
	return host;
}

static int conclude(json_t *run, const struct outputs *outputs)
{
	size_t count = json_array_size(json_object_get(run, "results"));
	struct report report = { 0 };
	int status;

	if (signals_stop_request()) {
		notice("interrupted; keeping the %zu results so far", count);
		json_object_set(run, "interrupted", json_true());
	}
	/* An earlier file is worth more than an empty one. */
	if (!count)
		return STATUS_OK;

	status = report_add(&report, run, "the guest's output") ?: outputs_write(outputs, &report);
	report_free(&report);
	return status;
}

int bench_run(const struct plan *plan, const struct outputs *outputs)
{
	struct boots boots = { 0 };
	int status = plan->here ? STATUS_OK : list_boots(&boots, plan);

	if (!status) {
		json_t *run = json_pack("{s:i, s:o, s:[]}", "format", RESULTS_FORMAT, "host",
					describe_host(&boots), "results");
		int unsaved;

		signals_hold();
		status = plan->here ? measure_here(plan, json_object_get(run, "results")) :
				      measure_boots(&boots, plan, outputs, run);
		unsaved = conclude(run, outputs);
		status = status ?: unsaved;
		json_decref(run);
	}
	free(boots.machines);
	return status;
}

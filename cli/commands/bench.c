// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>

#include "cli/bench/measure.h"
#include "cli/commands/commands.h"
#include "cli/guest/kernel.h"
#include "cli/host.h"
#include "cli/lab.h"
#include "cli/launch/launcher.h"
#include "cli/report/outputs.h"
#include "kernel_table.h"
#include "shared/lib/signals.h"

static const char help[] =
	"Time huge-page work in guests, with and without pvflush. Each guest gets the memory that its workloads need, "
	"an hour, and init_on_alloc=0, unless --memory, --timeout or --append say otherwise."
	"\vExit status: 1 if a point failed; otherwise as for \"run\".\n\n"
	"Examples:\n"
	"  pvflush bench --cpus 2,16,64 --json pool.json --html pool.html\n"
	"  pvflush bench --kernel ~/linux --workload surplus,demote --held 0,1\n"
	"  pvflush bench --append init_on_alloc=1";

/* A kernel that cannot be had should not come to light after an hour of measuring the others. */
static int check_boot(const struct plan *plan, const struct machine *machine, bool *use_lab,
		      struct error *error)
{
	struct kernel kernel;
	int failed = kernel_find(&kernel, machine, true, error);

	for (size_t i = 0; !failed && !kernel.driver && i < plan->series_count; i++)
		if (plan->series[i].modes & ~STOCK_MODES)
			failed = error_usage(
				error,
				"a kernel given by path needs --driver, or --mode off,stock");
	kernel_free(&kernel);
	return failed ?: lab_decide(machine, use_lab, error);
}

/* Checks the boots, and notes in @host whether any of them needs the lab. */
static int check_boots(const struct plan *plan, json_t *host, struct error *error)
{
	struct kernel kernel;
	bool any_lab = false;
	int failed;

	for (size_t i = 0; i < plan->boot_count; i += plan->cpus.count) {
		bool use_lab;

		if (check_boot(plan, &plan->boots[i], &use_lab, error))
			return -1;
		any_lab |= use_lab;
	}
	if (!any_lab)
		return 0;

	failed = kernel_find(&kernel, &(struct machine){ .kernel = KERNEL_OF_LAB }, false, error);
	json_object_set(host, "lab", json_true());
	json_object_set_new(host, "lab_kernel", json_string(kernel.release) ?: json_null());
	kernel_free(&kernel);
	return failed;
}

/* A boot that fails does not stop the rest. The first one's status counts. */
static int measure_boots(const struct plan *plan, const struct outputs *outputs, json_t *run,
			 struct error *error)
{
	json_t *results = json_object_get(run, "results");
	int failed = 0;

	for (size_t i = 0; i < plan->boot_count && !signals_stop_request(); i++) {
		const struct machine *machine = &plan->boots[i];
		char *title = format_text("[%zu/%zu] kernel %s, %s, %u vCPUs", i + 1,
					  plan->boot_count, machine->kernel,
					  machine->launcher->name, machine->vm.vcpu_count);
		struct error cause;

		if (measure_in_guest(plan, *machine, title, results, &cause)) {
			if (*cause.message)
				notice("%s: %s", title, cause.message);
			failed = failed ?: error_silent(error, cause.status);
		}
		if (json_array_size(results) && outputs_checkpoint(outputs, run, &cause))
			notice("%s", cause.message);
		free(title);
	}
	return failed;
}

static int measure(const struct plan *plan, const struct outputs *outputs, json_t *run,
		   struct error *error)
{
	json_t *results = json_object_get(run, "results");
	struct report report = { 0 };
	struct error cause;
	int failed;

	signals_hold();
	failed = plan->here ? measure_here(plan, results, error) :
			      measure_boots(plan, outputs, run, error);
	if (signals_stop_request()) {
		notice("interrupted; keeping the %zu results so far", json_array_size(results));
		json_object_set(run, "interrupted", json_true());
	}
	/* An earlier file is worth more than an empty one. */
	if (json_array_size(results) && (report_add(&report, run, "the guest's output", &cause) ||
					 outputs_write(outputs, &report, &cause)))
		failed = error_join(error, failed, &cause);
	report_free(&report);
	return failed;
}

int command_bench(int argc, char **argv, struct error *error)
{
	json_t *run = json_pack("{s:i, s:o, s:[]}", "format", RESULTS_FORMAT, "host",
				host_describe(), "results");
	struct outputs outputs = { 0 };
	struct plan plan;
	const struct syntax syntax = {
		.help = help,
		.groups = OPTION_GROUPS({ .rows = plan_options, .base = &plan },
					MACHINE_GROUPS(&plan.machine),
					{ OUTPUTS_TITLE, outputs_options, &outputs, NULL }),
	};
	bool failed;

	plan_init(&plan);
	failed = options_parse(&syntax, argc, argv, error) || outputs_check(&outputs, error) ||
		 plan_complete(&plan, error) ||
		 check_boots(&plan, json_object_get(run, "host"), error) ||
		 measure(&plan, &outputs, run, error);
	plan_free(&plan);
	json_decref(run);
	return failed ? -1 : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * "pvflush collect": runs tests and benchmarks, and saves them in one file. Each step is a
 * process of its own, so that one which hangs or crashes does not lose the others.
 */
#include <stdlib.h>
#include <sys/param.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#include "cli/bench/collect/step.h"
#include "cli/bench/collect/verdicts.h"
#include "cli/bench/report/outputs.h"
#include "cli/commands.h"
#include "cli/lab/lab.h"
#include "cli/vm/host.h"
#include "cli/vm/launch/launchers.h"
#include "shared/lib/clock.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/scratch.h"
#include "shared/lib/signals.h"
#include "kernel_table.h"

#define DEFAULT_FILE	"pvflush-collected.json"
#define DEFAULT_SECONDS 600
/* Kept back from --timeout, for the last step to end and for the file to be saved. */
#define RESERVE_SECONDS (STEP_GRACE_SECONDS + 5)
/* The size of the VM in the kernel's published HVO measurements. */
#define MOST_VCPUS 252

#define CONTENTS                                                                                                     \
	"Besides the results, the file holds the date, and this machine's name, CPU model and count, "               \
	"memory, kernel release, KVM settings and what \"pvflush check\" says of it. It has the last messages of a " \
	"step that failed, which may name your paths. Nothing is sent anywhere."

struct collect_arguments {
	struct machine machine;
	struct lab_options lab;
	struct outputs outputs;
	double seconds;
};

static const struct option_row options[] = {
	{ "json", "FILE", "Where to save it all (" DEFAULT_FILE "); - is stdout",
	  OPTION_TEXT(struct collect_arguments, outputs.paths[OUTPUT_JSON]) },
	{ "kernel", "NAME|DIR", "The guests' kernel, as for \"run\" (" KERNEL_DEFAULT ")",
	  OPTION_TEXT(struct collect_arguments, machine.kernel) },
	{ "host-module", NULL,
	  "Include pvflush_host.ko, as is done anyway where it is loaded. The lab loads it",
	  OPTION_FLAG(struct collect_arguments, machine.host_module) },
	{ "timeout", "SECONDS", "End within this time, with what there is (600)",
	  OPTION_SECONDS(struct collect_arguments, seconds) },
	{ 0 }
};

static const char help[] =
	"Gather what a report from this machine needs, in one file and within ten minutes: the flush engines' self-test, "
	"a test of the driver for stale reads, each with its control, and a benchmark. Where pvflush_host.ko serves, the last two are also run with it. " CONTENTS
	"\vExit status: 1 unless every step passed; 2 for bad usage.\n\n"
	"Example:\n"
	"  pvflush collect && pvflush report " DEFAULT_FILE;

/* A step that tests flushes runs without the lab's nested paging, which would hide a lost flush. */
static void add_lab_options(const struct machine *machine, bool tests_flushes, struct strings *argv)
{
	struct lab_options lab = *lab_options_of(machine);

	if (tests_flushes)
		lab.npt = LAB_NPT_OFF;
	lab_options_format(&lab, argv);
	if (lab.use != LAB_AUTO)
		strings_append(argv, "--lab", lab.use == LAB_NEVER ? "never" : "always");
}

static void test_engines(const struct machine *machine, double seconds, struct strings *argv)
{
	(void)seconds;
	strings_add_part(argv, "pvflush");
	strings_append(argv, "check", "--json");
	add_lab_options(machine, true, argv);
}

static void test_driver(const struct machine *machine, double seconds, struct strings *argv)
{
	(void)seconds;
	strings_add_part(argv, "pvflush-stale");
	/* In the lab, each round waits for the spinning vCPU's turns on the one CPU. */
	strings_append(argv, machine->kernel, machine->host.is_emulated ? "16" : "1000");
	add_lab_options(machine, true, argv);
}

static void benchmark(const struct machine *machine, double seconds, struct strings *argv)
{
	bool emulated = machine->host.is_emulated;
	/* Two boots of each workload. Boots, warm-ups and last rounds come on top of the budgets. */
	int experiments = 2 * (emulated ? 2 : 6);

	strings_add_part(argv, "pvflush");
	strings_append(argv, "bench", "--json=-", "--kernel", machine->kernel);
	if (emulated)
		strings_append(argv, "--workload=pool,churn", "--pages=64");
	else
		strings_add(argv, "--workload=pool,surplus,churn,fault,broadcast,flush");
	strings_addf(argv, "--cpus=2,%d", emulated ? 4 : MIN(get_nprocs(), MOST_VCPUS));
	strings_addf(argv, "--budget=%.1f", MIN(seconds / 4 / experiments, 60));
	add_lab_options(machine, false, argv);
}

static const struct collect_step {
	const char *name;
	bool of_host_module; /* the command gets --host-module, and runs only where that serves */
	void (*command)(const struct machine *machine, double seconds, struct strings *argv);
	verdict_function *judge;
	double weight; /* its part of --timeout; early steps may fetch kernels */
} steps[] = {
	{ "self-test", false, test_engines, verdict_on_engines, 7 },
	{ "stale-read test", false, test_driver, verdict_on_driver, 7 },
	{ "host module's stale-read test", true, test_driver, verdict_on_host_module, 3 },
	{ "benchmark", false, benchmark, verdict_on_benchmark, 6 },
	{ "host module's benchmark", true, benchmark, verdict_on_benchmark, 6 },
};

static bool is_taken(const struct collect_step *step, const struct machine *machine)
{
	return !step->of_host_module || machine->host_module;
}

/* The weight of the steps from @first on. */
static double weight_from(size_t first, const struct machine *machine)
{
	double weight = 0;

	for (size_t i = first; i < ARRAY_SIZE(steps); i++)
		weight += is_taken(&steps[i], machine) ? steps[i].weight : 0;
	return weight;
}

/* A benchmark's results go at the top level, where "pvflush report" reads them. */
static void adopt_results(json_t *run, json_t *findings)
{
	json_array_extend(json_object_get(run, "results"), json_object_get(findings, "results"));
	json_object_del(findings, "results");
	json_object_update(run, findings);
}

static json_t *judge_step(const struct collect_step *step, int status, json_t *findings,
			  json_t *messages)
{
	struct text summary;
	bool passed = false;
	json_t *record;

	text_open(&summary);
	if (status == STATUS_TIMEOUT)
		fputs("time ran out", summary.stream);
	else if (status || !findings)
		fprintf(summary.stream, "it ended with status %d", status);
	if (findings) {
		fputs(status ? "; " : "", summary.stream);
		passed = step->judge(findings, summary.stream) && !status;
	}
	record = json_pack("{s:s, s:b, s:s, s:i, s:O*, s:O*}", "name", step->name, "passed", passed,
			   "summary", text_close(&summary), "status", status, "findings", findings,
			   "messages", passed ? NULL : messages);
	free(summary.data);
	return record;
}

/* Runs the step, adds its record to @run, and returns whether it passed. */
static bool take_step(const struct collect_step *step, const struct machine *machine,
		      double deadline, const char *output, json_t *run)
{
	json_t *messages = json_array(), *findings, *record;
	double seconds = MAX(deadline - clock_seconds(), 0);
	struct strings argv = { 0 };
	int status;

	notice("the %s, for up to %.0f s", step->name, seconds);
	step->command(machine, seconds, &argv);
	if (step->of_host_module)
		strings_add(&argv, "--host-module");
	status = step_run(&argv, output, deadline, messages);
	findings = json_load_file(output, 0, NULL);
	unlink(output);

	record = judge_step(step, status, findings, messages);
	json_array_append_new(json_object_get(run, "steps"), record);
	if (json_object_get(findings, "results")) {
		adopt_results(run, findings);
		json_object_del(record, "findings");
	}
	if (status == STATUS_TIMEOUT || signals_stop_request())
		json_object_set(run, "interrupted", json_true());
	json_decref(findings);
	json_decref(messages);
	strings_free(&argv);
	return flag_of(record, "passed");
}

static int take_steps(const struct collect_arguments *arguments, const char *output, json_t *run,
		      struct error *error)
{
	const struct machine *machine = &arguments->machine;
	double seconds = arguments->seconds - RESERVE_SECONDS, end = clock_seconds() + seconds;
	bool passed = true;

	for (size_t i = 0; i < ARRAY_SIZE(steps) && !signals_stop_request(); i++) {
		double deadline =
			end - seconds * weight_from(i + 1, machine) / weight_from(0, machine);

		if (!is_taken(&steps[i], machine))
			continue;
		passed &= take_step(&steps[i], machine, deadline, output, run);
		outputs_checkpoint(&arguments->outputs, run);
	}
	if (signals_stop_request())
		json_object_set(run, "interrupted", json_true());
	if (outputs_write_run(&arguments->outputs, run, "this collection", error))
		return -1;
	notice("saved as %s. " CONTENTS, arguments->outputs.paths[OUTPUT_JSON]);
	return passed ? 0 : error_silent(error, STATUS_FOUND_FAULT);
}

static int collect(const struct collect_arguments *arguments, struct error *error)
{
	char *scratch, *output;
	json_t *run;
	int failed;

	if (arguments->seconds <= RESERVE_SECONDS)
		return error_usage(error, "--timeout must be over %d s, which ending may take",
				   RESERVE_SECONDS);
	if (outputs_check(&arguments->outputs, error))
		return -1;
	signals_hold();
	scratch = scratch_create(error);
	if (!scratch)
		return -1;

	output = format_text("%s/output", scratch);
	run = json_pack("{s:i, s:o, s:[], s:[]}", "format", RESULTS_FORMAT, "host", host_describe(),
			"steps", "results");
	failed = take_steps(arguments, output, run, error);
	json_decref(run);
	free(output);
	scratch_remove(scratch);
	return failed;
}

/* Includes the host module where it serves. It is an error only if the user asked for it in vain. */
static int choose_host_module(struct machine *machine, struct error *error)
{
	struct error absence;

	if (!machine->host_module && machine->host.require_module)
		machine->host_module = !machine->host.require_module(&absence);
	return machine->host_module ? launcher_check(machine, error) : 0;
}

int command_collect(int argc, char **argv, struct error *error)
{
	struct collect_arguments arguments = {
		.machine = { .kernel = KERNEL_DEFAULT, .launcher = &launcher_builtin },
		.outputs.brief = true,
		.seconds = DEFAULT_SECONDS,
	};
	const struct syntax syntax = {
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &arguments },
					LAB_OPTION_GROUP(&arguments.lab)),
	};
	const char **path = &arguments.outputs.paths[OUTPUT_JSON];

	if (options_parse(&syntax, argc, argv, error) ||
	    lab_choose_host(&arguments.lab, &arguments.machine, error) ||
	    choose_host_module(&arguments.machine, error))
		return -1;
	/*
	 * Even a run that measures nothing is saved, so it must not replace a file that the user
	 * did not name.
	 */
	if (!*path && file_is_regular(DEFAULT_FILE))
		return error_usage(error,
				   DEFAULT_FILE " exists; move it, or name a file with --json");
	*path = *path ?: DEFAULT_FILE;
	return collect(&arguments, error);
}

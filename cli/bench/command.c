// SPDX-License-Identifier: GPL-2.0-only
/*
 * "pvflush bench": runs pvflush-workload in each guest of the plan, or on this machine with --here,
 * turns its events into results, and saves and prints them.
 */
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/plan.h"
#include "cli/bench/report/outputs.h"
#include "cli/bench/report/ratio.h"
#include "cli/bench/samples.h"
#include "cli/commands.h"
#include "cli/lab/lab.h"
#include "cli/vm/guest/kernel.h"
#include "cli/vm/host.h"
#include "cli/vm/job.h"
#include "cli/vm/launch/launchers.h"
#include "shared/lib/clock.h"
#include "shared/lib/file.h"
#include "shared/lib/path.h"
#include "shared/lib/process.h"
#include "shared/lib/scratch.h"
#include "shared/lib/signals.h"
#include "kernel_table.h"

static const char help[] =
	"Time huge-page work, or your own command, with and without pvflush. Each guest gets the memory that its workloads need, "
	"and an hour. A run with a command or first-use has the kernel's boot defaults; any other has init_on_alloc=0."
	"\vExit status: 1 if a point failed; otherwise as for \"run\".\n\n"
	"Examples:\n"
	"  pvflush bench --cpus 2,16,64 --json pool.json --html pool.html\n"
	"  pvflush bench --kernel ~/linux --workload surplus,demote --held 0,1\n"
	"  pvflush bench --workload first-use --phase new,grow --cpus 4\n"
	"  pvflush bench --root / --cpus 16 --memory 4G \\\n"
	"      --setup 'sysctl vm.nr_overcommit_hugepages=1024' -- ./my-program";

static void add_option(struct strings *argv, const char *name, const char *value)
{
	if (value)
		strings_addf(argv, "--%s=%s", name, value);
}

static void workload_command(const struct bench_plan *plan, bool kvm_counters, struct strings *argv)
{
	strings_add_part(argv, "pvflush-workload");
	if (kvm_counters)
		strings_add(argv, "--kvm-counters");
	strings_addf(argv, "--repeat=%u", plan->repeat);
	strings_addf(argv, "--budget=%g", plan->budget);
	strings_addf(argv, "--overtime=%g", plan->overtime);
	for (size_t i = 0; i < plan->command.count; i++)
		add_option(argv, "word", plan->command.items[i]);
	for (size_t i = 0; i < plan->machine.variables.count; i++)
		add_option(argv, "env", plan->machine.variables.items[i]);
	add_option(argv, "setup", plan->setup);
	add_option(argv, "teardown", plan->teardown);
	add_option(argv, "user", plan->machine.user);
	/* In a guest, init has already entered the working directory. */
	add_option(argv, "workdir", plan->here ? plan->machine.workdir : NULL);
	for (const struct experiment *one = plan->experiments;
	     one < plan->experiments + plan->experiment_count; one++)
		strings_addf(argv, "%s:%u:%u:%u:%u", one->workload->name, one->pages, one->held,
			     one->modes, one->skipped_phases);
}

/* JSON must be UTF-8, but what a user types need not be. */
static json_t *typed_text(const char *text)
{
	if (!text)
		return NULL;
	return json_string(text) ?: json_string("(text that is not UTF-8)");
}

static json_t *quoted_line(const struct strings *words)
{
	struct text line;
	json_t *text;

	strings_print_quoted(words, text_open(&line));
	text_close(&line);
	if (line.size)
		line.data[line.size - 1] = '\0';
	text = typed_text(line.data);
	free(line.data);
	return text;
}

static json_t *describe_command(const struct bench_plan *plan)
{
	return json_pack("{s:o, s:o*, s:o*}", "command", quoted_line(&plan->command), "setup",
			 typed_text(plan->setup), "teardown", typed_text(plan->teardown));
}

static json_t *make_setting(const char *kernel, const char *vmm, uint32_t cpus, bool emulated)
{
	return json_pack("{s:o, s:s, s:I, s:b, s:n}", "kernel", typed_text(kernel), "vmm", vmm,
			 "vcpus", (json_int_t)cpus, "lab", emulated, "engine");
}

static void note_lab_options(const struct machine *machine, json_t *setting)
{
	struct strings options = { 0 };

	lab_format_conditions(machine, &options);
	if (options.count)
		json_object_set_new(setting, "lab_options", quoted_line(&options));
	strings_free(&options);
}

/* Only the VMM knows which engine "auto" chose. @stats_path is NULL under any VMM but ours. */
static void note_engine(const char *stats_path, json_t *setting)
{
	json_t *stats;

	if (!stats_path || !file_is_regular(stats_path))
		return;
	stats = json_load_file(stats_path, 0, NULL);
	json_object_set(setting, "engine",
			json_object_get(json_object_get(stats, "flush"), "engine"));
	json_decref(stats);
}

/* Why a point may lack rounds after a boot that ended with @status. NULL after an interruption. */
static const char *describe_failure(const struct samples *samples, int status)
{
	if (signals_stop_request())
		return NULL;
	if (status == STATUS_TIMEOUT)
		return "the guest timed out";
	if (status && !samples->machine)
		return "the guest did not start";
	if (status)
		return "the guest crashed, or the workload died";
	return samples->garbled ? "the guest's output was garbled" : "the guest gave no samples";
}

/* Completes @samples after a boot that ended with @status. */
static void end_boot(const struct bench_plan *plan, struct samples *samples, int status)
{
	static const char *const from_guest[] = { "kernel_release", "kernel_version",
						  "driver_version", "transport", "init_on_alloc" };
	const json_t *online = json_object_get(samples->machine, "vcpus");

	samples->command = describe_command(plan);
	samples->failure = describe_failure(samples, status);
	samples->timed_out = status == STATUS_TIMEOUT;
	if (online && !json_equal(online, json_object_get(samples->setting, "vcpus"))) {
		samples->failure = "the guest did not bring up the vCPUs that were asked for";
		json_array_clear(samples->trials);
	}
	if (plan->machine.host_module && json_object_get(samples->machine, "transport") &&
	    !text_is(samples->machine, "transport", "kvm")) {
		samples->failure = "the host module did not serve the guest";
		json_array_clear(samples->trials);
	}
	for (size_t i = 0; i < ARRAY_SIZE(from_guest); i++)
		json_object_set(samples->setting, from_guest[i],
				json_object_get(samples->machine, from_guest[i]) ?: json_null());
}

/* Appends the results of one guest's @boots. Returns how many points have failed. */
static size_t add_results(const struct bench_plan *plan, const struct samples *boots, size_t count,
			  json_t *results)
{
	size_t failed = 0;

	for (size_t i = 0; i < plan->experiment_count && !plan->machine.dry_run; i++)
		failed += samples_summarise(boots, count, &plan->experiments[i], i, results);
	return failed;
}

static struct progress plan_progress(const struct bench_plan *plan)
{
	return (struct progress){ .boot_count = plan->here ? 1 : plan->guest_count * plan->boots,
				  .experiment_count = plan->experiment_count,
				  .rounds = plan->repeat,
				  .budget = plan->budget };
}

static void describe_job(const struct bench_plan *plan, struct machine *machine, struct job *job)
{
	bool builtin = machine->launcher == &launcher_builtin;

	job->stays_root = true;
	machine->vm.guest_counters = builtin;
	if (!builtin)
		machine->vm.stats = NULL;
	workload_command(plan, builtin, &job->command);
	strings_add(&job->files, job->command.items[0]);
}

/* Boots @machine and runs the plan's experiments in it. */
static int measure_in_guest(const struct bench_plan *plan, struct machine machine,
			    struct samples *samples, struct error *error)
{
	struct job job = { .take_output = samples_take, .context = samples };
	char *scratch = scratch_create(error), *stats_path = format_text("%s/stats", scratch ?: "");
	int failed;

	if (!machine.vm.stats && !machine.dry_run)
		machine.vm.stats = stats_path;
	describe_job(plan, &machine, &job);

	notice("%s: booting", samples->progress->title);
	failed = scratch ? job_run(&machine, &job, error) : -1;

	samples->setting = make_setting(machine.kernel, machine.launcher->name,
					machine.vm.vcpu_count, machine.host.is_emulated);
	note_lab_options(&machine, samples->setting);
	if (!machine.host_module)
		note_engine(machine.vm.stats, samples->setting);
	end_boot(plan, samples, failed ? error->status : STATUS_OK);
	free(stats_path);
	scratch_remove(scratch);
	job_free(&job);
	return failed;
}

/* pvflush-workload is only ever asked to stop, never killed: it must restore the machine. */
static int run_here(const struct strings *argv, struct samples *samples, struct error *error)
{
	struct pollfd fds[] = { { -1, POLLIN, 0 }, { signals_hold(), POLLIN, 0 } };
	ssize_t count = 1;
	int status = 0;
	int ends[2];
	pid_t pid;

	if (pipe2(ends, O_CLOEXEC))
		return error_errno(error, "cannot make a pipe");
	pid = process_start(argv, STDIN_FILENO, ends[1], error);
	close(ends[1]);

	for (fds[0].fd = ends[0]; pid > 0 && count > 0;) {
		char data[4096];

		poll(fds, ARRAY_SIZE(fds), -1);
		if (fds[1].revents && signals_stop_request())
			kill(pid, SIGTERM);
		if (fds[0].revents && (count = read(ends[0], data, sizeof(data))) > 0)
			samples_take(samples, data, (size_t)count);
	}
	close(ends[0]);
	if (pid < 0)
		return -1;
	return waitpid(pid, &status, 0) < 0 || status ? error_silent(error, STATUS_FAILED) : 0;
}

static int measure_here(const struct bench_plan *plan, json_t *results, struct error *error)
{
	struct progress progress = plan_progress(plan);
	struct samples samples = { .progress = &progress, .rounds = plan->repeat };
	struct strings argv = { 0 };
	struct utsname system;
	int failed = 0;

	progress_begin_boot(&progress, "this machine", clock_seconds());
	workload_command(plan, false, &argv);
	if (plan->machine.dry_run)
		strings_print_quoted(&argv, stdout);
	else
		failed = run_here(&argv, &samples, error);
	strings_free(&argv);

	uname(&system);
	samples.setting =
		make_setting(system.release, "here", (uint32_t)get_nprocs(), host_is_emulated());
	end_boot(plan, &samples, failed ? error->status : STATUS_OK);
	if (add_results(plan, &samples, 1, results))
		failed = failed ?: error_silent(error, STATUS_FOUND_FAULT);
	samples_free(&samples);
	return failed;
}

/* Does all that comes before a boot: finds the VMM, and has it check the machine. */
static int check_without_booting(const struct bench_plan *plan, struct machine machine,
				 struct error *error)
{
	struct job job = { .check_only = true };
	int failed;

	describe_job(plan, &machine, &job);
	failed = job_run(&machine, &job, error);
	job_free(&job);
	return failed;
}

static int check_kernel(const struct bench_plan *plan, const struct machine *machine,
			const struct kernel *kernel, struct error *error)
{
	if (kernel->hvo_fault && plan_needs_hvo(plan))
		return error_usage(error, "HVO is broken in the kernel %s: %s. " WITHOUT_HVO,
				   machine->kernel, kernel->hvo_fault);
	for (size_t i = 0; !kernel->driver && i < plan->experiment_count; i++) {
		const struct experiment *experiment = &plan->experiments[i];

		if (experiment->workload->needs_driver)
			return error_usage(
				error, "the workload %s needs --driver, for a kernel given by path",
				experiment->workload->name);
		if (experiment->modes & ~STOCK_MODES)
			return error_usage(
				error,
				"a kernel given by path needs --driver, or --mode off,stock");
	}
	return 0;
}

/* A point that cannot run should not come to light after an hour of measuring the others. */
static int check_guest(const struct bench_plan *plan, const struct machine *machine,
		       struct error *error)
{
	struct kernel kernel;
	int failed;

	if (launcher_check(machine, error))
		return -1;
	failed = kernel_find(&kernel, machine, true, error);
	failed = failed ?: check_kernel(plan, machine, &kernel, error);
	kernel_free(&kernel);
	if (failed)
		return -1;
	/* With only one guest, its boot makes the same checks as it starts. */
	return plan->guest_count == 1 ? 0 : check_without_booting(plan, *machine, error);
}

/* Checks the guests, and notes in @host whether any of them needs the lab. */
static int check_guests(const struct bench_plan *plan, json_t *host, struct error *error)
{
	struct kernel kernel;
	bool any_lab = false;
	int failed;

	for (size_t i = 0; i < plan->guest_count; i++) {
		if (check_guest(plan, &plan->guests[i], error))
			return -1;
		any_lab |= plan->guests[i].host.is_separate;
	}
	if (!any_lab)
		return 0;

	failed = kernel_find(&kernel, &(struct machine){ .kernel = KERNEL_OF_LAB }, false, error);
	json_object_set(host, "lab", json_true());
	json_object_set_new(host, "lab_kernel", json_string(kernel.release) ?: json_null());
	kernel_free(&kernel);
	return failed;
}

/* Adds what takes a whole report to compute, for other programs that read the saved results. */
static void add_intervals(json_t *run)
{
	struct report report = { 0 };
	struct error ignored; /* saving the run reports the same error */

	report_add(&report, run, "this benchmark", &ignored);
	for (size_t i = 0; i < report.count; i++) {
		const struct result *one = &report.results[i];
		const struct result *stock = result_peer(one, MODE_STOCK);
		struct interval ratio =
			stock ? comparison_of(one, stock).speed_up : (struct interval){ 0 };

		if (interval_is_known(ratio))
			json_object_update_new(one->json,
					       json_pack("{s:f, s:f, s:f}", "speed_up",
							 ratio.median, "speed_up_low", ratio.low,
							 "speed_up_high", ratio.high));
		/* The interval of all rounds together would hide how the boots differ. */
		if (one->times.by_boot)
			json_object_update_new(one->json,
					       json_pack("{s:f, s:f}", "ci_low", one->seconds.low,
							 "ci_high", one->seconds.high));
	}
	report_free(&report);
}

/*
 * Whether the user's command could not be run at any point so far. This cannot be checked before a
 * boot, since the program may be BusyBox's or be made by the setup.
 */
static bool command_is_missing(const json_t *results)
{
	const json_t *result;
	size_t i;

	json_array_foreach(results, i, result) {
		json_int_t status = number_of(result, "command_status");

		if (status != STATUS_NOT_FOUND && status != STATUS_CANNOT_RUN)
			return false;
	}
	return json_array_size(results);
}

/* What the boots of one guest have given so far. */
struct guest_record {
	struct samples *boots;
	size_t boot_count;
	json_t *results;
	bool is_finished; /* it gets no more boots, as after one that ended badly */
};

/* Boots the guest once more, and renews its results. Fails if the boot or any point has failed. */
static int add_boot(const struct bench_plan *plan, const struct machine *machine,
		    struct guest_record *record, struct progress *progress, struct error *error)
{
	char *title = format_text("[%zu/%zu] kernel %s, %s, %u vCPUs", progress->boots_begun + 1,
				  progress->boot_count, machine->kernel, machine->launcher->name,
				  machine->vm.vcpu_count);
	struct samples *samples;
	int failed;

	record->boots =
		checked(reallocarray(record->boots, ++record->boot_count, sizeof(*samples)));
	samples = &record->boots[record->boot_count - 1];
	*samples = (struct samples){ .progress = progress, .rounds = plan->repeat };
	progress_begin_boot(progress, title, clock_seconds());
	failed = measure_in_guest(plan, *machine, samples, error);
	if (failed && *error->message)
		notice("%s: %s", title, error->message);
	free(title);

	record->is_finished = failed || plan->machine.dry_run;
	if (record->is_finished)
		progress->boot_count -= plan->boots - record->boot_count;
	json_decref(record->results);
	record->results = json_array();
	if (add_results(plan, record->boots, record->boot_count, record->results))
		failed = failed ?: error_silent(error, STATUS_FOUND_FAULT);
	return failed;
}

static void free_records(struct guest_record *records, size_t count)
{
	for (struct guest_record *record = records; record < records + count; record++) {
		for (size_t i = 0; i < record->boot_count; i++)
			samples_free(&record->boots[i]);
		free(record->boots);
		json_decref(record->results);
	}
	free(records);
}

/* A guest that fails does not stop the others. The status is that of the first failure. */
static int measure_guests(const struct bench_plan *plan, const struct outputs *outputs, json_t *run,
			  struct error *error)
{
	struct guest_record *records = checked(calloc(plan->guest_count, sizeof(*records)));
	struct progress progress = plan_progress(plan);
	json_t *results = json_object_get(run, "results");
	int failed = 0;

	for (size_t i = 0; i < plan->guest_count * plan->boots && !signals_stop_request(); i++) {
		size_t guest = plan_guest_of_boot(plan, i);
		struct error cause;

		if (records[guest].is_finished)
			continue;
		if (add_boot(plan, &plan->guests[guest], &records[guest], &progress, &cause)) {
			/* The points may have kept their rounds, so only this mark shows a time-out. */
			if (cause.status == STATUS_TIMEOUT)
				json_object_set(run, "interrupted", json_true());
			failed = failed ?: error_silent(error, cause.status);
		}
		json_array_clear(results);
		for (size_t each = 0; each < plan->guest_count; each++)
			json_array_extend(results, records[each].results);
		if (command_is_missing(results)) {
			notice("no further guest is booted; --root / or --copy brings programs from the host");
			break;
		}
		if (json_array_size(results) && progress.boots_begun < progress.boot_count) {
			add_intervals(run);
			outputs_checkpoint(outputs, run);
		}
	}
	free_records(records, plan->guest_count);
	return failed;
}

static int measure(const struct bench_plan *plan, const struct outputs *outputs, json_t *run,
		   struct error *error)
{
	json_t *results = json_object_get(run, "results");
	struct error cause;
	int failed;

	signals_hold();
	if (plan->here)
		failed = measure_here(plan, results, error);
	else
		failed = measure_guests(plan, outputs, run, error);
	if (signals_stop_request()) {
		notice("interrupted; keeping the %zu results so far", json_array_size(results));
		json_object_set(run, "interrupted", json_true());
	}
	add_intervals(run);
	/* A run without results must not replace the files of an earlier run. */
	if (json_array_size(results) && outputs_write_run(outputs, run, "this benchmark", &cause))
		failed = error_join(error, failed, &cause);
	return failed;
}

/* "pvflush bench pool" is a mistake, and must not boot guests to look for a program named pool. */
static int check_dashes(const struct strings *command, char **end_of_argv, struct error *error)
{
	if (!command->count || !strcmp(*(end_of_argv - command->count - 1), "--"))
		return 0;
	return error_usage(error, "unexpected argument '%s'; a command to time goes after --",
			   command->items[0]);
}

static int check_outputs(const struct outputs *outputs, const struct vm_config *vm,
			 struct error *error)
{
	if (outputs_check(outputs, error) || outputs_refuse_overlap(outputs, vm->stats, error))
		return -1;
	return outputs_refuse_overlap(outputs, vm->console, error);
}

int command_bench(int argc, char **argv, struct error *error)
{
	json_t *run = json_pack("{s:i, s:o, s:[]}", "format", RESULTS_FORMAT, "host",
				host_describe(), "results");
	struct outputs outputs = { 0 };
	struct bench_plan plan;
	const struct syntax syntax = {
		.usage = "[-- COMMAND [ARG...]]",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = plan_options, .base = &plan },
					MACHINE_GROUPS(&plan.machine), LAB_OPTION_GROUP(&plan.lab),
					MACHINE_COMMAND_GROUP(&plan.machine),
					{ OUTPUTS_TITLE, outputs_options, &outputs, NULL }),
		.words = &plan.command,
		.words_are_command = true,
	};
	bool failed;

	plan_init(&plan);
	failed = options_parse(&syntax, argc, argv, error) ||
		 check_dashes(&plan.command, argv + argc, error) ||
		 check_outputs(&outputs, &plan.machine.vm, error) || plan_complete(&plan, error) ||
		 check_guests(&plan, json_object_get(run, "host"), error) ||
		 measure(&plan, &outputs, run, error);
	plan_free(&plan);
	json_decref(run);
	return failed ? -1 : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/measure.h"

#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <sys/wait.h>
#include <unistd.h>

#include "cli/bench/events.h"
#include "cli/bench/summary.h"
#include "cli/host.h"
#include "cli/job.h"
#include "cli/lab.h"
#include "cli/launch/launcher.h"
#include "shared/lib/file.h"
#include "shared/lib/process.h"
#include "shared/lib/signals.h"

static void workload_command(const struct plan *plan, bool kvm_counters, struct strings *argv)
{
	strings_add_part(argv, "pvflush-workload");
	if (kvm_counters)
		strings_add(argv, "--kvm-counters");
	strings_addf(argv, "%u", plan->repeat);
	for (size_t i = 0; i < plan->series_count; i++) {
		const struct series *series = &plan->series[i];

		strings_addf(argv, "%s:%u:%u:%u", series->workload->name, series->pages,
			     series->held, series->modes);
	}
}

static const char *describe_failure(int status, const struct events *events)
{
	if (signals_stop_request())
		return NULL;
	if (status == STATUS_TIMEOUT)
		return "the guest timed out";
	if (status)
		return events->machine ? "the guest crashed, or the workload died" :
					 "the guest did not start";
	return events->garbled ? "the guest's output was garbled" : "the guest gave no samples";
}

static void learn_setting(json_t *setting, const json_t *machine_event)
{
	static const char *const keys[] = { "kernel_release", "kernel_version", "driver_version",
					    "transport", "init_on_alloc" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++)
		json_object_set(setting, keys[i],
				json_object_get(machine_event, keys[i]) ?: json_null());
}

/* Takes over @setting. */
static int summarise(const struct plan *plan, json_t *setting, struct events *events, int failure,
		     json_t *results, struct error *error)
{
	int status = failure ? error->status : STATUS_OK;
	const json_t *online = json_object_get(events->machine, "vcpus");
	struct boot_samples boot = { .setting = setting,
				     .trials = events->trials,
				     .failure = describe_failure(status, events),
				     .rounds = plan->repeat };
	size_t failed = 0;

	if (online && !json_equal(online, json_object_get(setting, "vcpus"))) {
		boot.failure = "the guest did not bring up the vCPUs that were asked for";
		boot.trials = NULL;
	}
	learn_setting(setting, events->machine);
	for (size_t i = 0; i < plan->series_count && !plan->machine.dry_run; i++)
		failed += summary_add(results, &boot, &plan->series[i], i);

	json_decref(setting);
	events_free(events);
	if (status)
		return -1;
	return failed ? error_silent(error, STATUS_FOUND_FAULT) : 0;
}

/* A path need not be UTF-8, as JSON has to be. */
static json_t *make_setting(const char *kernel, const char *vmm, uint32_t cpus, bool emulated)
{
	return json_pack("{s:o, s:s, s:I, s:b, s:n}", "kernel",
			 json_string(kernel) ?: json_string("(a path that is not UTF-8)"), "vmm",
			 vmm, "vcpus", (json_int_t)cpus, "lab", emulated, "engine");
}

static void learn_engine(json_t *setting, const char *stats_path)
{
	json_t *stats = json_load_file(stats_path, 0, NULL);
	json_t *engine = json_object_get(json_object_get(stats, "flush"), "engine");

	json_object_set(setting, "engine", engine ?: json_null());
	json_decref(stats);
}

int measure_in_guest(const struct plan *plan, const struct machine *wanted, const char *title,
		     json_t *results, struct error *error)
{
	struct machine machine = *wanted;
	bool builtin = machine.launcher == &launcher_builtin;
	struct events events;
	struct job job = { .take_output = events_take, .context = &events };
	char *scratch = NULL, *stats = NULL;
	json_t *setting;
	bool use_lab;
	int failed;

	if (lab_decide(&machine, &use_lab, error) || !(scratch = scratch_create(error)))
		return -1;

	stats = format_text("%s/stats", scratch);
	machine.vm.stats = builtin ? machine.vm.stats ?: stats : NULL;
	machine.vm.guest_counters = builtin;
	workload_command(plan, builtin, &job.command);
	strings_add(&job.files, job.command.items[0]);
	job_set_guest_environment(&job);

	events_init(&events, title, plan->repeat);
	notice("%s: booting", title);
	failed = job_run(&machine, &job, error);

	setting = make_setting(machine.kernel, machine.launcher->name, machine.vm.vcpu_count,
			       use_lab || host_is_emulated() || !machine.launcher->needs_kvm);
	if (builtin)
		learn_engine(setting, machine.vm.stats);
	free(stats);
	scratch_remove(scratch);
	job_free(&job);
	return summarise(plan, setting, &events, failed, results, error);
}

/* The workload is only ever asked to stop, never killed: it has the pools to put back. */
static int run_here(const struct strings *argv, struct events *events, struct error *error)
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
			events_take(events, data, (size_t)count);
	}
	close(ends[0]);
	if (pid < 0)
		return -1;
	return waitpid(pid, &status, 0) < 0 || status ? error_silent(error, STATUS_FAILED) : 0;
}

int measure_here(const struct plan *plan, json_t *results, struct error *error)
{
	struct strings argv = { 0 };
	struct utsname system;
	struct events events;
	int failed;

	workload_command(plan, false, &argv);
	if (plan->machine.dry_run) {
		strings_print_quoted(&argv, stdout);
		strings_free(&argv);
		return 0;
	}

	uname(&system);
	events_init(&events, "this machine", plan->repeat);
	failed = run_here(&argv, &events, error);
	strings_free(&argv);
	return summarise(
		plan,
		make_setting(system.release, "here", (uint32_t)get_nprocs(), host_is_emulated()),
		&events, failed, results, error);
}

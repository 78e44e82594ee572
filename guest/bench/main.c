// SPDX-License-Identifier: GPL-2.0-only
/*
 * pvflush-workload: times workloads on the kernel that it runs on. shared/protocol/catalogue.h
 * describes its arguments and its output.
 */
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/klog.h>
#include <sys/sysinfo.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "guest/bench/pool.h"
#include "guest/bench/restore.h"
#include "guest/bench/switches.h"
#include "guest/bench/workloads/workloads.h"
#include "shared/lib/clock.h"
#include "shared/lib/file.h"
#include "shared/lib/kernel_version.h"
#include "shared/lib/options.h"

#define KLOG_READ_ALL 3
#define KLOG_SIZE     10

struct workload_arguments {
	struct trial trial; /* what all trials have in common */
	struct rounds rounds;
	struct user_command command;
	struct strings experiments;
};

static const struct option_row options[] = {
	{ "kvm-counters", NULL, "Read the VMM's counters",
	  OPTION_FLAG(struct workload_arguments, trial.has_kvm_counters) },
	{ "repeat", "N", "Rounds",
	  OPTION_COUNT(struct workload_arguments, rounds.wanted, 0, ROUNDS_MAX) },
	{ "budget", "TIME", "For each experiment, without --repeat",
	  OPTION_SECONDS(struct workload_arguments, rounds.budget) },
	{ "overtime", "TIME", "Beyond that, for noisy times",
	  OPTION_SECONDS(struct workload_arguments, rounds.overtime) },
	{ "word", "TEXT", "The next word of the user's command",
	  OPTION_TEXTS(struct workload_arguments, command.argv) },
	{ "setup", "SCRIPT", "Before it", OPTION_TEXT(struct workload_arguments, command.setup) },
	{ "teardown", "SCRIPT", "After it",
	  OPTION_TEXT(struct workload_arguments, command.teardown) },
	{ "user", "NAME", "Who runs it", OPTION_TEXT(struct workload_arguments, command.user) },
	{ "workdir", "DIR", "Where", OPTION_TEXT(struct workload_arguments, command.workdir) },
	{ "env", "NAME=VALUE", "A variable",
	  OPTION_TEXTS(struct workload_arguments, command.variables) },
	{ 0 }
};

static int (*const runners[])(struct trial *trial, struct error *error) = {
#define WORKLOAD(id, ...) workload_##id,
#include "shared/protocol/workloads.def"
};

/* 1 or 0, or NULL if unknown: the kernel states this only in its log, which may have wrapped. */
static json_t *init_on_alloc(void)
{
	int size = klogctl(KLOG_SIZE, NULL, 0);
	char *log = size > 0 ? calloc((size_t)size + 1, 1) : NULL;
	bool told = log && klogctl(KLOG_READ_ALL, log, size) > 0 && strstr(log, "heap alloc:");
	json_t *state = told ? json_integer(strstr(log, "heap alloc:on") != NULL) : NULL;

	free(log);
	return state;
}

static json_t *first_line(const char *path)
{
	char *line = read_first_line(path);
	json_t *text = json_string(line);

	free(line);
	return text;
}

static char *first_transport;

static void report_machine(void)
{
	struct utsname system;
	json_t *event;

	uname(&system);
	/* The modes turn the hypercall on themselves, so hypercall=0 must not hide the transport. */
	switches_try_hypercall();
	first_transport = read_first_line(DRIVER_STATE "transport");
	event = json_pack("{s:s, s:i, s:o*, s:o*, s:o*, s:o*, s:o*}", "event", "machine", "vcpus",
			  get_nprocs(), "kernel_release", json_string(system.release),
			  "kernel_version", json_string(system.version), "driver_version",
			  first_line(DRIVER_STATE "version"), "transport",
			  json_string(first_transport), "init_on_alloc", init_on_alloc());
	json_dumpf(event, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(event);
}

/*
 * The switch "batch" may be on while the hooks are off, as on an unchecked kernel. They can also go
 * off during a run, so each trial that needs them ends with this report.
 */
static void report_hooks(const struct trial *trial)
{
	json_t *state = first_line(DRIVER_STATE "features/hvo");

	trial_report(trial, json_pack("{s:s, s:o}", "event", "hooks", "state",
				      state ?: json_string("off: the driver is not loaded")));
}

static void report_failure(const struct trial *trial, const struct error *error)
{
	json_t *event = json_pack("{s:s, s:s}", "event", "failure", "error", error->message);

	if (trial->command_status)
		json_object_set_new(event, "command_status", json_integer(trial->command_status));
	trial_report(trial, event);
}

static int prepare(struct trial *trial, struct error *error)
{
	trial->base_2m = pool_size(POOL_2M) + trial->held;
	trial->base_1g = pool_size(POOL_1G);
	memory_watch_begin(trial);
	if (trial->workload->is_gigantic && trial->base_1g < 0)
		return error_set(error, "there are no 1 GiB pages: the CPU lacks the flag pdpe1gb");
	if (switches_enter_mode(trial->mode, trial->workload, error))
		return -1;

	/*
	 * A change of mode has one-time costs, such as patching the kernel's text. The warm-up
	 * shows them. In later rounds, adding and removing one untimed page pays them, in every
	 * mode alike.
	 */
	if (trial->round && pool_resize(POOL_2M, trial->base_2m + 1, error))
		return -1;
	return pool_set(POOL_2M, trial->base_2m, error);
}

/* The results name the transport that the run began with, and a host module can come or go. */
static int check_transport_is_unchanged(const struct trial *trial, struct error *error)
{
	char *now;
	int failed = 0;

	if ((trial->mode != MODE_HYPERCALL && trial->mode != MODE_PV) || !first_transport ||
	    !strcmp(first_transport, "ipi"))
		return 0;
	now = read_first_line(DRIVER_STATE "transport");
	if (now && strcmp(now, first_transport) != 0)
		failed = error_set(error, "the transport changed from %s to %s", first_transport,
				   now);
	free(now);
	return failed;
}

enum trial_end {
	TRIAL_DONE,
	TRIAL_FAILED,
	TRIAL_UNTIMED /* nothing was reported of its phases */
};

static enum trial_end attempt_trial(struct trial trial, bool is_last_attempt)
{
	struct error error, unrestored;
	bool is_untimed;
	int failed;

	trial.figures = json_object();
	trial.samples = json_array();
	failed = prepare(&trial, &error) ?: runners[trial.workload - workloads](&trial, &error);
	failed = failed ?: check_transport_is_unchanged(&trial, &error);
	memory_watch_report(&trial);
	if (mode_batches(trial.mode))
		report_hooks(&trial);
	if (restore_after_trial(&unrestored))
		failed = error_join(&error, failed, &unrestored);
	is_untimed = !failed && !is_last_attempt && !trial_is_timed(&trial);
	if (!is_untimed)
		trial_report_samples(&trial);
	if (failed && !stop_requests)
		report_failure(&trial, &error);
	/* The events are sent only now, so that sending them disturbs no timing. */
	fflush(stdout);
	json_decref(trial.figures);
	json_decref(trial.samples);
	if (failed)
		return TRIAL_FAILED;
	return is_untimed ? TRIAL_UNTIMED : TRIAL_DONE;
}

/* One step of the clock should not cost a mode all of its rounds. A second one fails the point. */
static bool run_trial(struct trial trial)
{
	enum trial_end end = attempt_trial(trial, false);

	if (end == TRIAL_UNTIMED && !stop_requests) {
		notice("in the mode %s, a phase could not be timed, so the round is run again",
		       mode_names[trial.mode]);
		end = attempt_trial(trial, true);
	}
	return end == TRIAL_DONE;
}

static uint32_t next_number(char **text)
{
	const char *field = strsep(text, ":");

	return field ? (uint32_t)strtoul(field, NULL, 10) : 0;
}

/* Where no hypercall is on offer, @dropped would only repeat @kept. Returns the modes to run. */
static unsigned int drop_same_mode(struct trial trial, unsigned int modes, enum mode kept,
				   enum mode dropped)
{
	if (!(modes & MODE_BIT(kept)) || !(modes & MODE_BIT(dropped)) || switches_try_hypercall())
		return modes;
	trial.mode = kept;
	trial_report(&trial,
		     json_pack("{s:s, s:s}", "event", "same", "same_modes", mode_names[dropped]));
	return modes & ~MODE_BIT(dropped);
}

static int run_experiment(struct trial trial, char *text, struct error *error)
{
	const char *name = strsep(&text, ":");
	enum mode order[MODE_COUNT];
	unsigned int modes;

	trial.workload = workload_find(name);
	trial.pages = next_number(&text);
	trial.held = next_number(&text);
	modes = next_number(&text);
	trial.skipped_phases = next_number(&text);
	if (!trial.workload || !trial.pages != !trial.workload->default_pages)
		return error_usage(error, "bad argument for the workload '%s'", name);

	modes = drop_same_mode(trial, modes, MODE_STOCK, MODE_HYPERCALL);
	modes = drop_same_mode(trial, modes, MODE_PV, MODE_BATCH);
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		order[mode] = mode;
	rounds_begin(trial.rounds, clock_seconds());
	/*
	 * Each round has every mode, so that a drift in the host's speed reaches all of them. The order
	 * changes, so that none always inherits what another leaves behind.
	 */
	for (trial.round = 0;; trial.round++) {
		for (size_t i = 0; i < MODE_COUNT && !stop_requests; i++) {
			trial.mode = order[i];
			if ((modes & MODE_BIT(trial.mode)) && !run_trial(trial))
				modes &= ~MODE_BIT(trial.mode);
		}
		if (stop_requests)
			return 0;
		if (!rounds_go_on(trial.rounds, trial.round, modes, clock_seconds()))
			break;
		rounds_shuffle(order);
	}
	trial_report(&trial, json_pack("{s:s}", "event", "end"));
	fflush(stdout);
	return 0;
}

static int measure(void *context, struct error *error)
{
	struct workload_arguments *arguments = context;
	struct trial trial = arguments->trial;

	if (trial.has_kvm_counters && ioperm(PORT_COUNTERS, COUNTER_COUNT * COUNTER_WIDTH, 1)) {
		notice("the VMM's counters are left out, since ioperm() fails: %m");
		trial.has_kvm_counters = false;
	}
	report_machine();
	srandom((unsigned int)time(NULL));
	trial.rounds = &arguments->rounds;
	trial.command = &arguments->command;
	for (; trial.experiment < arguments->experiments.count; trial.experiment++)
		if (run_experiment(trial, arguments->experiments.items[trial.experiment], error))
			return -1;
	return 0;
}

static int run(struct workload_arguments *arguments, struct error *error)
{
	const char *fault = kernel_version_hvo_fault(kernel_version_running());

	if (!arguments->experiments.count)
		return error_usage(error, "this is run by \"pvflush bench\"");
	if (access(HVO_SWITCH, F_OK))
		return error_set(error, "this kernel cannot do HVO: it has no " HVO_SWITCH);
	/* Even the mode off would end by turning HVO on again, to leave the machine as it was. */
	if (fault && knob_number(HVO_SWITCH))
		return error_set(error,
				 "HVO is on, but broken in this kernel: %s. Turn it off first",
				 fault);
	return run_and_restore(measure, arguments, error);
}

int main(int argc, char **argv)
{
	static char output[1 << 16];
	static struct workload_arguments arguments;
	const struct syntax syntax = {
		.usage = "WORKLOAD:PAGES:HELD:MODE-MASK[:SKIPPED-PHASE-MASK]...",
		.help = "The part of \"pvflush bench\" that runs on the measured kernel.",
		.groups = OPTION_GROUPS({ .rows = options, .base = &arguments }),
		.words = &arguments.experiments,
	};
	struct error error;

	setvbuf(stdout, output, _IOFBF, sizeof(output));
	if (options_parse(&syntax, argc, argv, &error) || run(&arguments, &error))
		return error_report(&error);
	return STATUS_OK;
}

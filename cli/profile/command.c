// SPDX-License-Identifier: GPL-2.0-only
/* "pvflush profile": records the IPIs and huge pages of the whole machine, and prints advice. */
#include <math.h>
#include <stdlib.h>
#include <unistd.h>

#include "cli/bench/report/outputs.h"
#include "cli/check/text.h"
#include "cli/commands.h"
#include "cli/profile/driver_changes.h"
#include "cli/profile/hypervisor.h"
#include "cli/profile/summary.h"
#include "cli/profile/watch.h"
#include "shared/lib/options.h"
#include "shared/lib/output.h"
#include "shared/lib/signals.h"

#define DEFAULT_SECONDS 10
#define DEFAULT_ENTRIES 16384
#define MAX_ENTRIES	(1U << 20)

struct profile_arguments {
	double seconds; /* NAN if not given */
	const char *json;
	uint32_t entries;
	struct strings command;
};

static const struct option_row options[] = {
	{ "seconds", "SECONDS", "Watch for this long (10); 0 is until Ctrl-C",
	  OPTION_SECONDS(struct profile_arguments, seconds) },
	{ "json", "FILE", "Save the profile as JSON; - is stdout",
	  OPTION_TEXT(struct profile_arguments, json) },
	{ "entries", "N", "Room for this many pairs of a process name and a call site (16384)",
	  OPTION_COUNT(struct profile_arguments, entries, 1, MAX_ENTRIES) },
	{ 0 }
};

static const char help[] =
	"Say what huge pages cost this machine, why its CPUs interrupt each other, and whether pvflush would help. "
	"It watches the whole machine, for some seconds or while COMMAND runs. It needs root, but not the driver."
	"\vCOMMAND keeps our stdin, stdout and stderr, and the profile then goes to stderr.\n\n"
	"Exit status: the command's, or 0; 2 for bad usage; 125 if the kernel cannot be traced.\n\n"
	"Examples:\n"
	"  sudo pvflush profile --seconds 30\n"
	"  sudo pvflush profile --json p.json -- sysctl vm.nr_hugepages=1024";

/* Returns the command's status, or -1. */
static int record(const struct profile_arguments *arguments, struct recording *recording,
		  struct error *error)
{
	struct recorder *recorder = recorder_open(arguments->entries, error);
	int output = output_is_stdout(arguments->json) ? STDERR_FILENO : STDOUT_FILENO;
	int status;

	if (!recorder)
		return -1;
	if (arguments->command.count) {
		status = watch_command(recorder, arguments->command.items, output, error);
	} else {
		if (isatty(STDERR_FILENO))
			notice("watching; Ctrl-C ends it and shows the profile");
		status = watch_for(recorder,
				   isnan(arguments->seconds) ? DEFAULT_SECONDS : arguments->seconds,
				   error);
	}
	if (status >= 0 && recorder_stop(recorder, recording, error))
		status = -1;
	recorder_close(recorder);
	return status;
}

static int profile(const struct profile_arguments *arguments, struct error *error)
{
	bool stdout_is_taken = arguments->command.count || output_is_stdout(arguments->json);
	struct recording recording = { 0 };
	struct driver_watch driver;
	int status;

	if (arguments->command.count && !isnan(arguments->seconds))
		return error_usage(error, "--seconds cannot be used with a command");
	if (arguments->json && !output_is_stdout(arguments->json) &&
	    output_check(arguments->json, error))
		return -1;

	/* The findings come first, since after Ctrl-C no program can be run to gather them. */
	driver_watch_start(&driver);
	hypervisor_add_findings(driver.kernel);
	findings_warn_of_broken_hvo(driver.kernel);
	status = record(arguments, &recording, error);
	driver_watch_finish(&driver, &recording);
	if (status >= 0) {
		json_t *summary =
			profile_summarise(&recording, driver.kernel, signals_stop_request());

		profile_print(summary, stdout_is_taken ? stderr : stdout);
		if (arguments->json && output_save_json(arguments->json, summary, error))
			status = -1;
		json_decref(summary);
	}
	json_decref(driver.kernel);
	recording_free(&recording);
	return status > 0 ? error_silent(error, status) : status;
}

int command_profile(int argc, char **argv, struct error *error)
{
	struct profile_arguments arguments = { .seconds = NAN, .entries = DEFAULT_ENTRIES };
	const struct syntax syntax = {
		.usage = "[-- COMMAND [ARG...]]",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &arguments }),
		.words = &arguments.command,
		.words_are_command = true,
	};
	int failed = options_parse(&syntax, argc, argv, error) ?: profile(&arguments, error);

	strings_free(&arguments.command);
	return failed;
}

// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "cli/commands/commands.h"
#include "cli/report/outputs.h"
#include "shared/lib/file.h"

#define DEFAULT_PERCENT 10

struct request {
	struct strings files;
	struct outputs outputs;
	const char *baseline;
	double percent; /* negative if not given */
};

static int parse_percent(const struct option_value *value, struct error *error)
{
	double *percent = value->field;
	char *end;

	*percent = strtod(value->text, &end);
	if (end == value->text || end[strspn(end, " %")] || !(*percent >= 0 && *percent < 1e9))
		return option_refuse(value, error, "a percentage such as 10 or 2.5%%");
	return 0;
}

static const struct option_row options[] = {
	{ "baseline", "FILE", "Compare with these results", OPTION_TEXT(struct request, baseline) },
	{ "threshold", "PERCENT", "How much slower a median may be than the baseline's (10)",
	  OPTION(parse_percent, double, struct request, percent) },
	{ 0 }
};

static const char help[] =
	"Show results that \"pvflush bench --json\" saved, from one host or many."
	"\vExit status: 1 if a point is slower than the baseline allows or has failed, or if no point can be compared; 2 for bad input.\n\n"
	"Examples:\n"
	"  pvflush report intel.json amd.json --html hosts.html\n"
	"  pvflush report new.json --baseline old.json --threshold 15";

static bool same_setting(const struct result *one, const struct result *other, enum setting setting)
{
	return !strcmp(one->settings[setting], other->settings[setting]);
}

static bool same_work(const struct result *one, const struct result *other)
{
	return one->vcpus == other->vcpus && !strcmp(one->workload, other->workload) &&
	       !strcmp(one->phase, other->phase) && !strcmp(one->mode, other->mode) &&
	       same_setting(one, other, SETTING_KERNEL) && same_setting(one, other, SETTING_VMM);
}

/*
 * NULL, or the name of something that keeps two times of the same work from being compared. A
 * host's name is not one, because CI machines get a new one each time.
 */
static const char *difference(const struct result *one, const struct result *other)
{
	static const char *const hardware[] = { "cpu", "cpus" };

	/* A point that failed may not have learnt its settings. */
	for (enum setting setting = SETTING_TIMES; setting < SETTING_COUNT; setting++)
		if (!same_setting(one, other, setting) &&
		    !(one->error && !strcmp(one->settings[setting], "-")))
			return setting_names[setting];

	for (size_t i = 0; i < ARRAY_SIZE(hardware); i++) {
		const json_t *ours = json_object_get(one->host, hardware[i]);
		const json_t *theirs = json_object_get(other->host, hardware[i]);

		if (ours != theirs && !json_equal(ours, theirs))
			return hardware[i];
	}
	return NULL;
}

/* The counterpart of @result; without one, *@differing names what the nearest differs in. */
static const struct result *find_counterpart(const struct report *others,
					     const struct result *result, const char **differing)
{
	*differing = NULL;
	for (size_t i = 0; i < others->count; i++) {
		const struct result *other = &others->results[i];

		if (other->error || !same_work(result, other))
			continue;
		*differing = difference(result, other);
		if (!*differing)
			return other;
	}
	return NULL;
}

/* Starts a line about @result, which the caller ends. */
static void start_finding(const char *kind, const struct result *result, FILE *stream)
{
	print_untrusted(
		stream, "%s: %s %s, %s, kernel %s on %s, %" JSON_INTEGER_FORMAT " vCPUs: ", kind,
		result->workload, result->phase, result->mode, result->settings[SETTING_KERNEL],
		result->settings[SETTING_VMM], result->vcpus);
}

static bool has_work(const struct report *report, const struct result *result)
{
	for (size_t i = 0; i < report->count; i++)
		if (same_work(result, &report->results[i]))
			return true;
	return false;
}

/* Prints each point that is more than @percent slower than in @baseline, or cannot be compared. */
static int compare(const struct report *report, const struct report *baseline, double percent,
		   FILE *stream, struct error *error)
{
	size_t compared = 0, regressions = 0, missing = 0;

	for (size_t i = 0; i < baseline->count; i++) {
		if (has_work(report, &baseline->results[i]))
			continue;
		start_finding("cannot be compared", &baseline->results[i], stream);
		fputs("it is only in the baseline\n", stream);
		missing++;
	}
	for (size_t i = 0; i < report->count; i++) {
		const struct result *result = &report->results[i];
		const char *differing;
		const struct result *before = find_counterpart(baseline, result, &differing);

		compared += before != NULL;
		if (before && !result->error &&
		    result->seconds <= before->seconds * (1 + percent / 100))
			continue;

		regressions += before != NULL;
		start_finding(before ? "regression" : "cannot be compared", result, stream);
		if (differing)
			fprintf(stream, "the runs differ in '%s'", differing);
		else if (!before)
			fputs("the baseline has no time for it", stream);
		else if (result->error)
			print_untrusted(stream, "it failed: %s", result->error);
		else
			fprintf(stream, "%.4g s against %.4g s%s, %+.0f%%", result->seconds,
				before->seconds, result->emulated ? " (emulated)" : "",
				100 * (result->seconds / before->seconds - 1));
		fputc('\n', stream);
	}

	fprintf(stream,
		"Against the baseline: %zu compared, %zu slower by more than %g%% or failed, %zu not comparable.\n",
		compared, regressions, percent, missing + report->count - compared);
	return regressions || !compared ? error_silent(error, STATUS_FOUND_FAULT) : 0;
}

static int load(struct report *report, const char *path, const struct outputs *outputs,
		struct error *error)
{
	if (file_is_regular(path) &&
	    (file_is_same(path, outputs->csv) || file_is_same(path, outputs->html)))
		return error_usage(error, "%s holds results, and would be overwritten", path);
	return report_load(report, path, error);
}

static int show(const struct request *request, struct report *report, struct report *baseline,
		struct error *error)
{
	const struct outputs *outputs = &request->outputs;

	if (request->percent >= 0 && !request->baseline)
		return error_usage(error, "--threshold needs --baseline");
	if (!request->files.count)
		return error_usage(error,
				   "report needs a file that \"pvflush bench --json\" saved");
	if (outputs_check(outputs, error))
		return -1;
	for (size_t i = 0; i < request->files.count; i++)
		if (load(report, request->files.items[i], outputs, error))
			return -1;
	if (!request->baseline)
		return outputs_write(outputs, report, error);

	if (load(baseline, request->baseline, outputs, error) ||
	    outputs_write(outputs, report, error))
		return -1;
	return compare(report, baseline, request->percent < 0 ? DEFAULT_PERCENT : request->percent,
		       outputs_use_stdout(outputs) ? stderr : stdout, error);
}

int command_report(int argc, char **argv, struct error *error)
{
	struct report report = { 0 }, baseline = { 0 };
	struct request request = { .percent = -1 };
	const struct syntax syntax = {
		.usage = "FILE...",
		.help = help,
		.groups = OPTION_GROUPS(
			{ .rows = options, .base = &request },
			{ OUTPUTS_TITLE, outputs_options, &request.outputs, "csv html" }),
		.words = &request.files,
	};
	int failed = options_parse(&syntax, argc, argv, error) ?:
			     show(&request, &report, &baseline, error);

	report_free(&report);
	report_free(&baseline);
	strings_free(&request.files);
	return failed;
}

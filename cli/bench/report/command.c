// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "cli/bench/report/baseline.h"
#include "cli/bench/report/outputs.h"
#include "cli/commands.h"
#include "shared/lib/file.h"

#define DEFAULT_PERCENT 10

struct report_arguments {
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
	{ "baseline", "FILE", "Compare with these results",
	  OPTION_TEXT(struct report_arguments, baseline) },
	{ "threshold", "PERCENT", "How much slower a point may be than in the baseline (10)",
	  OPTION(parse_percent, double, struct report_arguments, percent) },
	{ 0 }
};

static const char help[] =
	"Show results that \"pvflush bench --json\" saved, from one host or many, and compare the kernels, VMMs or runs in them. A FILE may have up to 64 MiB."
	"\vExit status: with --baseline, 1 if a point has failed or is shown to be worse in a count, its ratio to another mode, or time, if either run is incomplete, or if no point can be compared; 2 for bad input.\n\n"
	"Examples:\n"
	"  pvflush report intel.json amd.json --html hosts.html\n"
	"  pvflush report before.json after.json --brief --svg chart.svg\n"
	"  pvflush report new.json --baseline old.json --threshold 15";

static int load(struct report *report, const char *path, const struct outputs *outputs,
		struct error *error)
{
	for (enum output_file file = 0; file < OUTPUT_FILE_COUNT; file++)
		if (file_is_regular(path) && file_is_same(path, outputs->paths[file]))
			return error_usage(error, "%s holds results, and would be overwritten",
					   path);
	return report_load(report, path, error);
}

static int show(const struct report_arguments *arguments, struct report *report,
		struct report *baseline, struct error *error)
{
	const struct outputs *outputs = &arguments->outputs;
	double percent = arguments->percent < 0 ? DEFAULT_PERCENT : arguments->percent;
	bool passed = true;

	if (arguments->percent >= 0 && !arguments->baseline)
		return error_usage(error, "--threshold needs --baseline");
	if (!arguments->files.count)
		return error_usage(error,
				   "report needs a file that \"pvflush bench --json\" saved");
	if (outputs_check(outputs, error))
		return -1;
	for (size_t i = 0; i < arguments->files.count; i++)
		if (load(report, arguments->files.items[i], outputs, error))
			return -1;
	if (arguments->baseline) {
		if (load(baseline, arguments->baseline, outputs, error))
			return -1;
		passed = baseline_compare(report, baseline, percent);
	}
	if (outputs_write(outputs, report, error))
		return -1;
	return passed ? 0 : error_silent(error, STATUS_FOUND_FAULT);
}

int command_report(int argc, char **argv, struct error *error)
{
	struct report report = { 0 }, baseline = { 0 };
	struct report_arguments arguments = { .percent = -1 };
	const struct syntax syntax = {
		.usage = "FILE...",
		.help = help,
		.groups = OPTION_GROUPS({ .rows = options, .base = &arguments },
					{ OUTPUTS_TITLE, outputs_options, &arguments.outputs,
					  "csv html svg ratios brief" }),
		.words = &arguments.files,
	};
	bool failed = options_parse(&syntax, argc, argv, error) ||
		      show(&arguments, &report, &baseline, error);

	report_free(&report);
	report_free(&baseline);
	strings_free(&arguments.files);
	return failed ? -1 : 0;
}

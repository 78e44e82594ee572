// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/commands/commands.h"
#include "cli/report/baseline.h"
#include "cli/report/outputs.h"
#include "shared/lib/message.h"
#include "shared/lib/strings.h"

enum {
	OPTION_BASELINE = 0x200,
	OPTION_THRESHOLD
};

struct request {
	struct strings files;
	struct outputs outputs;
	const char *baseline;
	const char *threshold;
};

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct request *request = state->input;

	if (key == ARGP_KEY_INIT)
		state->child_inputs[0] = &request->outputs;
	else if (key == ARGP_KEY_ARG)
		strings_add(&request->files, text);
	else if (key == OPTION_BASELINE)
		request->baseline = text;
	else if (key == OPTION_THRESHOLD)
		request->threshold = text;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

static const struct argp_option options[] = {
	{ "baseline", OPTION_BASELINE, "FILE", 0, "Compare with these results", 1 },
	{ "threshold", OPTION_THRESHOLD, "PERCENT", 0,
	  "How much slower a median may be than the baseline's (10)", 1 },
	{ 0 }
};

static const struct argp parser = {
	.options = options,
	.parser = parse_option,
	.args_doc = "FILE...",
	.doc = "Show results that \"pvflush bench --json\" saved, from one host or many."
	       "\vExit status: 1 if a point is slower than the baseline allows or has failed, or if no point can be compared; 2 for bad input.\n\n"
	       "Examples:\n"
	       "  pvflush report intel.json amd.json --html hosts.html\n"
	       "  pvflush report new.json --baseline old.json --threshold 15",
	.children = (const struct argp_child[]){ { .argp = &outputs_options }, { 0 } },
};

static int parse_threshold(const struct request *request, double *percent)
{
	const char *text = request->threshold ?: "10";
	char *end;

	*percent = strtod(text, &end);
	if (end == text || end[strspn(end, " %")] || !(*percent >= 0 && *percent < 1e9))
		return fail_usage("--threshold takes a percentage such as 10 or 2.5%%, not '%s'",
				  text);
	if (request->threshold && !request->baseline)
		return fail_usage("--threshold needs --baseline");
	return STATUS_OK;
}

static bool same_file(const char *one, const char *other)
{
	struct stat first, second;

	return other && !stat(one, &first) && !stat(other, &second) && S_ISREG(first.st_mode) &&
	       first.st_dev == second.st_dev && first.st_ino == second.st_ino;
}

static int load(struct report *report, const char *path, const struct outputs *outputs)
{
	if (same_file(path, outputs->csv) || same_file(path, outputs->html))
		return fail_usage("%s holds results, and would be overwritten", path);
	return report_load(report, path);
}

int command_report(int argc, char **argv)
{
	struct report report = { 0 }, baseline = { 0 };
	struct request request = { 0 };
	double percent = 0;
	int status = command_parse(&parser, argc, argv, NULL, &request);

	status = status ?: parse_threshold(&request, &percent);
	if (!status && !request.files.count)
		status = fail_usage("report needs a file that \"pvflush bench --json\" saved");
	status = status ?: outputs_check(&request.outputs);
	for (size_t i = 0; !status && i < request.files.count; i++)
		status = load(&report, request.files.items[i], &request.outputs);
	if (!status && request.baseline)
		status = load(&baseline, request.baseline, &request.outputs);

	status = status ?: outputs_write(&request.outputs, &report);
	if (!status && request.baseline)
		status = baseline_compare(&report, &baseline, percent,
					  outputs_use_stdout(&request.outputs) ? stderr : stdout);

	report_free(&report);
	report_free(&baseline);
	strings_free(&request.files);
	return status;
}

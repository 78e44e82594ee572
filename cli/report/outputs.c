// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/report/formats.h"
#include "shared/lib/file.h"
#include "shared/lib/message.h"
#include "shared/lib/process.h"

enum {
	OPTION_CSV = 0x300,
	OPTION_HTML
};

typedef int report_writer(const struct report *report, FILE *stream);

static error_t parse_option(int key, char *text, struct argp_state *state)
{
	struct outputs *outputs = state->input;

	if (key == OPTION_CSV)
		outputs->csv = text;
	else if (key == OPTION_HTML)
		outputs->html = text;
	else
		return ARGP_ERR_UNKNOWN;
	return 0;
}

const struct argp outputs_options = {
	.options =
		(const struct argp_option[]){
			{ NULL, 0, NULL, 0, "Results (a FILE of - is stdout):", 6 },
			{ "csv", OPTION_CSV, "FILE", 0, "Save them as CSV", 6 },
			{ "html", OPTION_HTML, "FILE", 0, "Save them as one page with charts", 6 },
			{ 0 } },
	.parser = parse_option,
};

static bool is_stdout(const char *path)
{
	return path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
}

bool outputs_use_stdout(const struct outputs *outputs)
{
	return is_stdout(outputs->json) || is_stdout(outputs->csv) || is_stdout(outputs->html);
}

static int check_gnuplot(void)
{
	char *version;
	int status = reported(process_capture((const char *[]){ "gnuplot", "--version", NULL },
					      true, &version, &cause));

	free(version);
	return status ? fail("--html needs gnuplot; Debian has it in gnuplot-nox") : STATUS_OK;
}

int outputs_check(const struct outputs *outputs)
{
	const char *paths[] = { outputs->json, outputs->csv, outputs->html };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (!paths[i])
			continue;
		if (!is_stdout(paths[i]) && reported(output_check(paths[i], &cause)))
			return STATUS_USAGE;
		for (size_t j = 0; j < i; j++)
			if (paths[j] && !strcmp(paths[i], paths[j]))
				return fail_usage("two outputs cannot both go to %s", paths[i]);
	}
	return outputs->html ? check_gnuplot() : STATUS_OK;
}

static int write_json(const struct report *report, FILE *stream)
{
	json_dumpf(json_array_get(report->runs, 0), stream,
		   JSON_INDENT(1) | JSON_REAL_PRECISION(10));
	fputc('\n', stream);
	return STATUS_OK;
}

static int write_output(const char *path, report_writer *write, const struct report *report)
{
	char *data = NULL;
	size_t size = 0;
	FILE *stream;
	int status;

	if (!path)
		return STATUS_OK;
	if (is_stdout(path))
		return write(report, stdout);

	stream = checked(open_memstream(&data, &size));
	status = write(report, stream);
	fclose(stream);
	status = status ?: reported(output_write(path, data, size, &cause));
	free(data);
	return status;
}

int outputs_checkpoint(const struct outputs *outputs, const json_t *run)
{
	struct report report = { 0 };
	struct stat file;
	int status;

	if (!outputs->json || is_stdout(outputs->json) ||
	    (!lstat(outputs->json, &file) && !S_ISREG(file.st_mode)))
		return STATUS_OK;

	report.runs = json_pack("[O]", run);
	status = write_output(outputs->json, write_json, &report);
	report_free(&report);
	return status;
}

int outputs_write(const struct outputs *outputs, const struct report *report)
{
	/* One output that fails must not cost the user the others. */
	int status = write_output(outputs->json, write_json, report);

	status |= write_output(outputs->csv, report_write_csv, report);
	status |= write_output(outputs->html, report_write_html, report);
	if (!outputs_use_stdout(outputs))
		report_write_text(report, stdout);
	return status;
}

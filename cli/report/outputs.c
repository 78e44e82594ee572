// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/outputs.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "cli/report/formats.h"
#include "shared/lib/file.h"
#include "shared/lib/error.h"
#include "shared/lib/process.h"

typedef int report_writer(const struct report *report, FILE *stream, struct error *error);

const struct option_row outputs_options[] = {
	{ "json", "FILE", "Save them as JSON, for \"pvflush report\"",
	  OPTION_TEXT(struct outputs, json) },
	{ "csv", "FILE", "Save them as CSV", OPTION_TEXT(struct outputs, csv) },
	{ "html", "FILE", "Save them as one page with charts", OPTION_TEXT(struct outputs, html) },
	{ 0 }
};

static bool is_stdout(const char *path)
{
	return path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
}

bool outputs_use_stdout(const struct outputs *outputs)
{
	return is_stdout(outputs->json) || is_stdout(outputs->csv) || is_stdout(outputs->html);
}

static int check_gnuplot(struct error *error)
{
	char *version;
	int failed = process_capture((const char *[]){ "gnuplot", "--version", NULL }, true,
				     &version, error);

	free(version);
	return failed ? error_set(error, "--html needs gnuplot; Debian has it in gnuplot-nox") : 0;
}

int outputs_check(const struct outputs *outputs, struct error *error)
{
	const char *paths[] = { outputs->json, outputs->csv, outputs->html };

	for (size_t i = 0; i < ARRAY_SIZE(paths); i++) {
		if (!paths[i])
			continue;
		if (!is_stdout(paths[i]) && output_check(paths[i], error))
			return -1;
		for (size_t j = 0; j < i; j++)
			if (paths[j] && !strcmp(paths[i], paths[j]))
				return error_usage(error, "two outputs cannot both go to %s",
						   paths[i]);
	}
	return outputs->html ? check_gnuplot(error) : 0;
}

static int write_json(const struct report *report, FILE *stream, struct error *error)
{
	(void)error;
	json_dumpf(json_array_get(report->runs, 0), stream,
		   JSON_INDENT(1) | JSON_REAL_PRECISION(10));
	fputc('\n', stream);
	return 0;
}

static int write_output(const char *path, report_writer *write, const struct report *report,
			struct error *error)
{
	char *data = NULL;
	size_t size = 0;
	FILE *stream;
	int failed;

	if (!path)
		return 0;
	if (is_stdout(path))
		return write(report, stdout, error);

	stream = checked(open_memstream(&data, &size));
	failed = write(report, stream, error);
	fclose(stream);
	failed = failed ?: output_write(path, data, size, error);
	free(data);
	return failed;
}

int outputs_checkpoint(const struct outputs *outputs, const json_t *run, struct error *error)
{
	struct report report = { 0 };
	struct stat file;
	int failed;

	if (!outputs->json || is_stdout(outputs->json) ||
	    (!lstat(outputs->json, &file) && !S_ISREG(file.st_mode)))
		return 0;

	report.runs = json_pack("[O]", run);
	failed = write_output(outputs->json, write_json, &report, error);
	report_free(&report);
	return failed;
}

int outputs_write(const struct outputs *outputs, const struct report *report, struct error *error)
{
	/* One output that fails must not cost the user the others. */
	int failed = write_output(outputs->json, write_json, report, error);

	failed |= write_output(outputs->csv, report_write_csv, report, error);
	failed |= write_output(outputs->html, report_write_html, report, error);
	if (!outputs_use_stdout(outputs))
		report_write_text(report, stdout);
	return failed;
}

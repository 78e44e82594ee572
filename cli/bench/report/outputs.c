// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/report/outputs.h"

#include <stdlib.h>
#include <string.h>

#include "cli/bench/report/answer.h"
#include "cli/bench/report/chart.h"
#include "cli/bench/report/html.h"
#include "cli/bench/report/ratio.h"
#include "shared/lib/output.h"
#include "shared/lib/process.h"

const struct option_row outputs_options[] = {
	{ "json", "FILE", "Save them as JSON, for \"pvflush report\"",
	  OPTION_TEXT(struct outputs, paths[OUTPUT_JSON]) },
	{ "csv", "FILE", "Save them as CSV", OPTION_TEXT(struct outputs, paths[OUTPUT_CSV]) },
	{ "html", "FILE", "Save them as one page with charts",
	  OPTION_TEXT(struct outputs, paths[OUTPUT_HTML]) },
	{ "svg", "FILE", "Save the page's first chart by itself",
	  OPTION_TEXT(struct outputs, paths[OUTPUT_SVG]) },
	{ "ratios", "FILE", "Save every ratio and its interval as JSON",
	  OPTION_TEXT(struct outputs, paths[OUTPUT_RATIOS]) },
	{ "brief", NULL, "Print the answers, without the full tables",
	  OPTION_FLAG(struct outputs, brief) },
	{ 0 }
};

bool output_is_stdout(const char *path)
{
	return path && (!strcmp(path, "-") || !strcmp(path, "/dev/stdout"));
}

static int refuse_same_file(const char *path, const char *other, struct error *error)
{
	if (!path || !other ||
	    !output_is_same(output_is_stdout(path) ? "/dev/stdout" : path,
			    output_is_stdout(other) ? "/dev/stdout" : other))
		return 0;
	return error_usage(error, "two outputs cannot both go to %s", other);
}

int outputs_refuse_overlap(const struct outputs *outputs, const char *path, struct error *error)
{
	for (enum output_file file = 0; file < OUTPUT_FILE_COUNT; file++)
		if (refuse_same_file(outputs->paths[file], path, error))
			return -1;
	return 0;
}

int outputs_check(const struct outputs *outputs, struct error *error)
{
	const char *const *paths = outputs->paths;

	for (size_t i = 0; i < OUTPUT_FILE_COUNT; i++) {
		if (paths[i] && !output_is_stdout(paths[i]) && output_check(paths[i], error))
			return -1;
		for (size_t j = 0; j < i; j++)
			if (refuse_same_file(paths[j], paths[i], error))
				return -1;
	}
	if ((paths[OUTPUT_HTML] || paths[OUTPUT_SVG]) && !process_is_installed("gnuplot"))
		return error_set(error, "--%s needs gnuplot; Debian has it in gnuplot-nox",
				 paths[OUTPUT_HTML] ? "html" : "svg");
	return 0;
}

static void write_csv_text(const char *text, FILE *stream)
{
	bool quoted = strpbrk(text, ",;\"\r\n");

	if (quoted)
		fputc('"', stream);
	/* A spreadsheet would run it as a formula. */
	if (*text && strchr("=+-@\t\r", *text))
		fputc('\'', stream);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', stream);
		fputc(*text, stream);
	}
	if (quoted)
		fputc('"', stream);
}

static void write_csv_value(const json_t *value, FILE *stream)
{
	const json_t *item;
	size_t i;

	if (json_is_string(value))
		write_csv_text(json_string_value(value), stream);
	else if (json_is_number(value))
		fprintf(stream, "%.15g", json_number_value(value));
	else if (json_is_boolean(value))
		fputs(json_is_true(value) ? "true" : "false", stream);

	json_array_foreach(value, i, item)
		fprintf(stream, "%s%.15g", i ? " " : "", json_number_value(item));
}

static void write_csv(const struct report *report, FILE *stream)
{
	struct strings keys = { 0 };
	const json_t *value;
	const char *name;

	/* The columns that every file has, then any others that the results have. */
	strings_append(&keys, "kernel", "vmm", "vcpus", "workload", "phase", "mode", "pages",
		       "seconds", "samples", "ipis", "hypercalls");
	json_object_foreach(report->members, name, value)
		strings_add_once(&keys, name);
	for (size_t key = 0; key < keys.count; key++) {
		write_csv_text(keys.items[key], stream);
		fputc(',', stream);
	}
	fprintf(stream, "host,times%s%s\r\n", report->repeats_host ? ",run" : "",
		report->warnings.count ? ",interrupted" : "");

	for (size_t i = 0; i < report->count; i++) {
		const struct result *result = &report->results[i];

		for (size_t key = 0; key < keys.count; key++) {
			write_csv_value(json_object_get(result->json, keys.items[key]), stream);
			fputc(',', stream);
		}
		write_csv_value(json_object_get(result->host, "name"), stream);
		fprintf(stream, ",%s", result->settings[SETTING_TIMES]);
		if (report->repeats_host) {
			fputc(',', stream);
			write_csv_text(result->settings[SETTING_RUN], stream);
		}
		if (report->warnings.count)
			fputs(result->interrupted ? ",true" : ",false", stream);
		fputs("\r\n", stream);
	}
	strings_free(&keys);
}

/* Closes and frees @text. */
static int save(const char *path, struct text *text, struct error *error)
{
	int failed = 0;

	text_close(text);
	if (output_is_stdout(path))
		fwrite(text->data, 1, text->size, stdout);
	else
		failed = output_write(path, text->data, text->size, error);
	free(text->data);
	return failed;
}

int output_save_json(const char *path, const json_t *value, struct error *error)
{
	struct text text;

	json_dumpf(value, text_open(&text), JSON_INDENT(1) | JSON_REAL_PRECISION(10));
	fputc('\n', text.stream);
	return save(path, &text, error);
}

static int save_file(enum output_file file, const char *path, const struct report *report,
		     struct error *error)
{
	struct text text;
	int failed = 0;

	if (file == OUTPUT_JSON)
		return output_save_json(path, json_array_get(report->runs, 0), error);
	if (file == OUTPUT_RATIOS) {
		json_t *ratios = ratios_describe(report);

		failed = output_save_json(path, ratios, error);
		json_decref(ratios);
		return failed;
	}

	text_open(&text);
	if (file == OUTPUT_CSV)
		write_csv(report, text.stream);
	else if (file == OUTPUT_HTML)
		failed = html_write(report, text.stream, error);
	else
		failed = chart_write_first(report, text.stream, error);
	if (!failed)
		return save(path, &text, error);
	free(text_close(&text));
	return -1;
}

static int save_files(const struct outputs *outputs, const struct report *report,
		      struct error *error)
{
	struct error next;
	int failed = 0;

	/* One output that fails must not cost the user the others. */
	for (enum output_file file = 0; file < OUTPUT_FILE_COUNT; file++)
		if (outputs->paths[file] && save_file(file, outputs->paths[file], report, &next))
			failed = error_join(error, failed, &next);
	return failed;
}

void outputs_checkpoint(const struct outputs *outputs, json_t *run)
{
	struct outputs files = { 0 };
	json_t *marked = json_copy(run);
	struct report report = { 0 };
	struct error error;

	for (enum output_file file = 0; file < OUTPUT_FILE_COUNT; file++) {
		const char *path = outputs->paths[file];

		if (path && !output_is_stdout(path) && output_is_replaced(path))
			files.paths[file] = path;
	}
	json_object_set(marked, "interrupted", json_true());
	if (report_add(&report, marked, "this run", &error) || save_files(&files, &report, &error))
		notice("%s", error.message);
	report_free(&report);
	json_decref(marked);
}

static void print_report(const struct report *report, bool brief)
{
	struct strings answers = { 0 };

	print_untrusted_lines(stdout, &report->warnings);
	answers_add(report, &answers);
	machine_tables_add(report, &answers);
	print_untrusted_lines(stdout, &answers);
	if (!brief && answers.count)
		putchar('\n');
	if (!brief)
		tables_print(report, stdout);
	strings_free(&answers);
}

int outputs_write(const struct outputs *outputs, const struct report *report, struct error *error)
{
	int failed = save_files(outputs, report, error);
	bool stdout_is_taken = false;

	for (enum output_file file = 0; file < OUTPUT_FILE_COUNT; file++)
		stdout_is_taken |= output_is_stdout(outputs->paths[file]);
	if (!stdout_is_taken)
		print_report(report, outputs->brief);
	print_untrusted_lines(stdout_is_taken ? stderr : stdout, &report->findings);
	return failed;
}

int outputs_write_run(const struct outputs *outputs, json_t *run, const char *name,
		      struct error *error)
{
	struct report report = { 0 };
	int failed =
		report_add(&report, run, name, error) ?: outputs_write(outputs, &report, error);

	report_free(&report);
	return failed;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/report.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/strings.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

const char *const setting_names[SETTING_COUNT] = {
	"host", "times", "kernel", "vmm", "engine", "init_on_alloc", "held", "pages",
};

static char *member_text(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_number(value))
		return format_text("%.15g", json_number_value(value));
	return checked(strdup(json_string_value(value) ?: "-"));
}

static void read_settings(struct result *result)
{
	result->emulated = json_is_true(json_object_get(result->json, "lab") ?:
						json_object_get(result->host, "lab"));
	result->settings[SETTING_HOST] = member_text(result->host, "name");
	result->settings[SETTING_TIMES] = checked(strdup(result->emulated ? "emulated" : "real"));
	for (enum setting setting = SETTING_KERNEL; setting < SETTING_COUNT; setting++)
		result->settings[setting] = member_text(result->json, setting_names[setting]);
}

/* NULL, or what is wrong. */
static const char *read_times(struct result *result, const json_t *seconds, const json_t *samples)
{
	const json_t *sample;
	size_t i;

	if (result->error)
		return NULL;
	if (!json_is_number(seconds) || json_number_value(seconds) <= 0)
		return "\"seconds\" is not a number above zero";

	result->seconds = result->fastest = result->slowest = json_number_value(seconds);
	json_array_foreach(samples, i, sample) {
		if (!json_is_number(sample) || json_number_value(sample) <= 0)
			return "a sample is not a number above zero";
		result->fastest = fmin(result->fastest, json_number_value(sample));
		result->slowest = fmax(result->slowest, json_number_value(sample));
	}
	return NULL;
}

static int add_result(struct report *report, struct result result, const char *name, size_t index,
		      struct error *error)
{
	json_t *seconds = NULL, *samples = NULL;
	const char *fault, *text;
	json_error_t syntax;
	double vcpus, pages;

	if (json_unpack_ex(result.json, &syntax, 0, "{s:s, s:s, s:s, s:s, s:s, s:F, s:F, s:o, s:o}",
			   "kernel", &text, "vmm", &text, "workload", &result.workload, "phase",
			   &result.phase, "mode", &result.mode, "vcpus", &vcpus, "pages", &pages,
			   "seconds", &seconds, "samples", &samples))
		return error_usage(error, "%s, result %zu: %s", name, index + 1, syntax.text);

	result.error = json_string_value(json_object_get(result.json, "error"));
	fault = vcpus >= 1 && vcpus <= 1e6 ? read_times(&result, seconds, samples) :
					     "\"vcpus\" is out of range";
	if (fault)
		return error_usage(error, "%s, result %zu: %s", name, index + 1, fault);

	result.vcpus = (json_int_t)vcpus;
	read_settings(&result);
	report->results = checked(reallocarray(report->results, report->count + 1, sizeof(result)));
	report->results[report->count++] = result;
	return 0;
}

int report_add(struct report *report, json_t *run, const char *name, struct error *error)
{
	const json_t *format = json_object_get(run, "format");
	json_t *results = json_object_get(run, "results");
	struct result result = { .host = json_object_get(run, "host"),
				 .run = json_array_size(report->runs) };
	size_t i;

	if (json_is_number(format) && json_number_value(format) != RESULTS_FORMAT)
		return error_usage(error, "%s has format %g, and this pvflush reads only format %d",
				   name, json_number_value(format), RESULTS_FORMAT);
	if (!json_is_number(format) || !json_is_object(result.host) || !json_is_array(results))
		return error_usage(
			error,
			"%s is not from \"pvflush bench --json\": it lacks \"format\", \"host\" or \"results\"",
			name);

	report->runs = report->runs ?: json_array();
	json_array_append(report->runs, run);
	json_array_foreach(results, i, result.json)
		if (add_result(report, result, name, i, error))
			return -1;
	return 0;
}

int report_load(struct report *report, const char *path, struct error *error)
{
	int fd = input_stream_open(strcmp(path, "-") ? path : "/dev/stdin", error);
	json_error_t syntax;
	size_t size, mark;
	json_t *run;
	char *text;
	int failed;

	if (fd < 0)
		return error_prefix(error, "cannot read %s", path);
	text = read_all(fd, &size);
	close(fd);
	if (!text)
		return error_usage(error, "cannot read %s: %m", path);

	mark = strncmp(text, BYTE_ORDER_MARK, 3) ? 0 : 3;
	run = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &syntax);
	failed = run ? report_add(report, run, path, error) :
		       error_usage(error, "%s is not JSON in UTF-8: line %d: %s", path, syntax.line,
				   syntax.text);
	json_decref(run);
	free(text);
	return failed;
}

void report_free(struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
			free(report->results[i].settings[setting]);
	free(report->results);
	json_decref(report->runs);
	*report = (struct report){ 0 };
}

double result_number(const struct result *result, const char *key)
{
	return json_number_value(json_object_get(result->json, key));
}

const char *result_text(const struct result *result, const char *key)
{
	return json_string_value(json_object_get(result->json, key)) ?: "";
}

bool results_in_one_curve(const struct result *one, const struct result *other)
{
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		if (strcmp(one->settings[setting], other->settings[setting]) != 0)
			return false;
	return one->run == other->run && !strcmp(one->phase, other->phase);
}

void print_untrusted(FILE *stream, const char *format, ...)
{
	va_list arguments;
	struct text text;

	va_start(arguments, format);
	vfprintf(text_open(&text), format, arguments);
	va_end(arguments);
	for (const unsigned char *next = (unsigned char *)text_close(&text); *next; next++) {
		/* U+0080 to U+009F are controls too. */
		bool wide_control = next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0;

		fputc(*next < ' ' || *next == 0x7f || wide_control ? '?' : *next, stream);
		next += wide_control;
	}
	free(text.data);
}

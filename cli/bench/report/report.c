// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/report/report.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#include "shared/lib/file.h"
#include "shared/lib/input.h"
#include "shared/lib/size.h"

/* Joins the parts of a key, under which a JSON object serves as a hash table. */
#define KEY_SEPARATOR	"\x1f"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"
/* Enough for tens of thousands of results. */
#define MAX_FILE_SIZE (64 * MIB)
/* What parsing may allocate. Results take some ten times their size, but other JSON far more. */
#define MAX_PARSED_SIZE (12 * MAX_FILE_SIZE)
/* Each member name of the results becomes a column of the CSV. */
#define MAX_MEMBERS 256

const char *const setting_names[SETTING_COUNT] = {
	"host",	  "run",	   "times", "kernel", "vmm",	 "lab_options", "transport",
	"engine", "init_on_alloc", "held",  "pages",  "command", "setup",	"teardown",
};

char *member_text(const json_t *object, const char *key)
{
	const json_t *value = json_object_get(object, key);

	if (json_is_number(value))
		return format_text("%.15g", json_number_value(value));
	return checked(strdup(json_string_value(value) ?: "-"));
}

enum mode mode_find(const char *name)
{
	enum mode mode = 0;

	while (mode < MODE_COUNT && strcmp(name, mode_names[mode]) != 0)
		mode++;
	return mode;
}

const char *hooks_off_state(const json_t *saved)
{
	const char *state = json_string_value(json_object_get(saved, "hvo_hooks"));

	return state && strcmp(state, "on") != 0 ? state : NULL;
}

static void read_settings(struct result *result, const char *run_name)
{
	const json_t *lab = json_object_get(result->json, "lab");
	struct text settings_key;

	/* Where a result does not say whether it is emulated, its host does. */
	result->emulated = json_is_true(lab ?: json_object_get(result->host, "lab"));
	result->settings[SETTING_HOST] = member_text(result->host, "name");
	result->settings[SETTING_RUN] = checked(strdup(run_name));
	result->settings[SETTING_TIMES] = checked(strdup(result->emulated ? "emulated" : "real"));
	for (enum setting setting = SETTING_KERNEL; setting < SETTING_COUNT; setting++)
		result->settings[setting] = member_text(result->json, setting_names[setting]);

	fputs(result->workload, text_open(&settings_key));
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		fprintf(settings_key.stream, KEY_SEPARATOR "%s", result->settings[setting]);
	result->settings_key = text_close(&settings_key);
}

struct series series_with_room(size_t count)
{
	return (struct series){ .values = checked(calloc(count + 1, sizeof(double))) };
}

void times_free(struct times *times)
{
	free(times->rounds.values);
	free(times->units.values);
}

/* Reads each item of @array, plus @shift. Returns false unless every sum is above zero. */
static bool read_series(struct series *series, const json_t *array, double shift)
{
	const json_t *item;

	*series = series_with_room(json_array_size(array));
	json_array_foreach(array, series->count, item) {
		series->values[series->count] = json_number_value(item) + shift;
		if (!json_is_number(item) || series->values[series->count] <= 0)
			return false;
	}
	return true;
}

/* Scales the series to the saved @median, in case the two disagree. */
static void centre_series(struct series *series, double median)
{
	double own = interval_of(series->values, series->count).median;

	for (size_t i = 0; i < series->count; i++)
		series->values[i] *= median / own;
}

static struct interval range_of(const struct series *series, double median)
{
	struct interval range = { median, median, median };

	for (size_t i = 0; i < series->count; i++) {
		range.low = fmin(range.low, series->values[i]);
		range.high = fmax(range.high, series->values[i]);
	}
	return range;
}

/*
 * The interval of the count @key, from its array @samples, which older files lack. One is added to
 * each count, so that it has a logarithm. The interval is cut to the range of the rounds, because
 * Student's is far too wide for a few small counts.
 */
static struct interval read_count(const struct result *result, const char *key, const char *samples)
{
	double median = fmax(result_number(result, key), 0) + 1;
	struct interval interval, range;
	struct series rounds;

	if (!read_series(&rounds, json_object_get(result->json, samples), 1))
		rounds.count = 0;
	centre_series(&rounds, median);
	interval = interval_of(rounds.values, rounds.count);
	range = range_of(&rounds, median);
	free(rounds.values);
	return (struct interval){ median - 1, fmax(fmax(interval.low, range.low) - 1, 0),
				  fmin(interval.high ?: INFINITY, range.high) - 1 };
}

/* @boots has the boot of each round, and is missing in older files. */
static void group_by_boot(struct times *times, const json_t *boots)
{
	const struct series *rounds = &times->rounds;
	struct series *units = &times->units;

	*units = series_with_room(rounds->count);
	for (size_t start = 0, end = 1; end <= rounds->count; end++) {
		if (end < rounds->count && json_number_value(json_array_get(boots, end)) ==
						   json_number_value(json_array_get(boots, start)))
			continue;
		units->values[units->count++] = median_of(rounds->values + start, end - start);
		start = end;
	}
	times->by_boot = units->count >= INTERVAL_MIN_ROUNDS;
	if (!times->by_boot) {
		memcpy(units->values, rounds->values, rounds->count * sizeof(*units->values));
		units->count = rounds->count;
	}
}

/* Returns NULL, or what is wrong with the times. */
static const char *read_times(struct result *result, const json_t *seconds, const json_t *samples)
{
	double median = json_number_value(seconds);

	if (result->error)
		return NULL;
	if (median <= 0)
		return "\"seconds\" is not a number above zero";
	if (!read_series(&result->times.rounds, samples, 0))
		return "a sample is not a number above zero";

	centre_series(&result->times.rounds, median);
	group_by_boot(&result->times, json_object_get(result->json, "boot_samples"));
	result->seconds = interval_of(result->times.units.values, result->times.units.count);
	result->seconds.median = median;
	result->range = range_of(&result->times.units, median);
	result->ipis = read_count(result, "ipis", "ipi_samples");
	result->fallbacks = read_count(result, "fallbacks", "fallback_samples");
	return NULL;
}

/* @work is a workload, or a result's settings_key. */
static char *make_key(const char *work, const char *phase, const char *mode, json_int_t vcpus)
{
	return format_text("%s" KEY_SEPARATOR "%s" KEY_SEPARATOR "%s" KEY_SEPARATOR "%d", work,
			   phase, mode, (int)vcpus);
}

static void append_to_list(json_t *lists, const char *key, json_t *place)
{
	if (!json_object_get(lists, key))
		json_object_set_new_nocheck(lists, key, json_array());
	json_array_append(json_object_get(lists, key), place);
}

/* The first result of @point that agrees with the new @result in the settings from @first on. */
static size_t first_alike(struct report *report, const struct result *result, const char *point,
			  enum setting first)
{
	struct text key;
	size_t index;

	fprintf(text_open(&key), "%d %d %s", first, result->emulated, point);
	for (; first < SETTING_COUNT; first++)
		fprintf(key.stream, KEY_SEPARATOR "%s", result->settings[first]);
	if (!json_object_get(report->firsts, text_close(&key)))
		json_object_set_new_nocheck(report->firsts, key.data,
					    json_integer((json_int_t)report->count));
	index = (size_t)number_of(report->firsts, key.data);
	free(key.data);
	return index;
}

static size_t find_rival(struct report *report, const struct result *result, const char *point)
{
	size_t same_machine, same_work;

	if (result->error)
		return report->count;
	same_machine = first_alike(report, result, point, SETTING_TIMES);
	same_work = first_alike(report, result, point, SETTING_FIRST_OF_WORK);
	return same_machine < report->count ? same_machine : same_work;
}

static void append_result(struct report *report, struct result *result)
{
	char *key = make_key(result->settings_key, result->phase, result->mode_name, result->vcpus);
	char *point = make_key(result->workload, result->phase, result->mode_name, result->vcpus);
	json_t *place = json_integer((json_int_t)report->count);

	append_to_list(report->workloads, result->workload, place);
	append_to_list(report->points, point, place);
	json_object_set_new_nocheck(report->places, key, place);
	result->rival = find_rival(report, result, point);
	report->results[report->count++] = *result;
	free(key);
	free(point);
}

static void result_free(struct result *result)
{
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		free(result->settings[setting]);
	free(result->settings_key);
	times_free(&result->times);
	free(result->change);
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
			   &result.phase, "mode", &result.mode_name, "vcpus", &vcpus, "pages",
			   &pages, "seconds", &seconds, "samples", &samples))
		return error_usage(error, "%s, result %zu: %s", name, index + 1, syntax.text);

	json_object_update_missing(report->members, result.json);
	if (json_object_size(report->members) > MAX_MEMBERS)
		return error_usage(error, "%s: its results have over %d different members", name,
				   MAX_MEMBERS);

	result.error = json_string_value(json_object_get(result.json, "error"));
	result.hooks_off = hooks_off_state(result.json);
	if (vcpus < 1 || vcpus > 1e6)
		fault = "\"vcpus\" is out of range";
	else
		fault = read_times(&result, seconds, samples);
	if (fault) {
		result_free(&result);
		return error_usage(error, "%s, result %zu: %s", name, index + 1, fault);
	}

	result.vcpus = (json_int_t)vcpus;
	result.mode = mode_find(result.mode_name);
	read_settings(&result, report->run_names.items[report->run_names.count - 1]);
	append_result(report, &result);
	return 0;
}

static void note_run(struct report *report, json_t *run, const char *name)
{
	const json_t *host = json_object_get(json_object_get(run, "host"), "name"), *earlier;
	size_t i;

	if (!report->runs) {
		report->runs = json_array();
		report->workloads = json_object();
		report->places = json_object();
		report->points = json_object();
		report->firsts = json_object();
		report->members = json_object();
	}
	json_array_foreach(report->runs, i, earlier) {
		const json_t *other = json_object_get(json_object_get(earlier, "host"), "name");

		report->repeats_host |= host == other || json_equal(host, other);
	}
	json_array_append(report->runs, run);
	strings_addf(&report->run_names, "%zu: %s", json_array_size(report->runs), basename(name));
	if (flag_of(run, "interrupted"))
		strings_addf(&report->warnings,
			     "INCOMPLETE (%s): the run was interrupted, killed or timed out.",
			     name);
}

int report_add(struct report *report, json_t *run, const char *name, struct error *error)
{
	const json_t *format = json_object_get(run, "format");
	json_t *results = json_object_get(run, "results");
	struct result result = { .report = report,
				 .host = json_object_get(run, "host"),
				 .interrupted = flag_of(run, "interrupted") };
	size_t i;

	if (json_is_number(format) && json_number_value(format) != RESULTS_FORMAT)
		return error_usage(error, "%s has format %g, and this pvflush reads only format %d",
				   name, json_number_value(format), RESULTS_FORMAT);
	if (!json_is_number(format) || !json_is_object(result.host) || !json_is_array(results))
		return error_usage(
			error,
			"%s is not from \"pvflush bench --json\": it lacks \"format\", \"host\" or \"results\"",
			name);

	note_run(report, run, name);
	report->results = checked(reallocarray(
		report->results, report->count + json_array_size(results) + 1, sizeof(result)));
	json_array_foreach(results, i, result.json)
		if (add_result(report, result, name, i, error))
			return -1;
	return 0;
}

/* Returns the file's contents, or NULL. Only as much of the buffer is touched as the file fills. */
static char *read_limited(const char *path, size_t *size, struct error *error)
{
	int fd = input_stream_open(strcmp(path, "-") ? path : "/dev/stdin", error);
	ssize_t count = 1;
	char *text;

	if (fd < 0) {
		error_prefix(error, "cannot read %s", path);
		return NULL;
	}
	text = checked(malloc(MAX_FILE_SIZE + 1));
	for (*size = 0; count > 0 && *size <= MAX_FILE_SIZE; *size += (size_t)MAX(count, 0))
		count = file_read_some(fd, text + *size, MAX_FILE_SIZE + 1 - *size);
	if (count < 0)
		error_usage(error, "cannot read %s: %m", path);
	else if (count)
		error_usage(error, "%s is larger than %d MiB, the limit for results", path,
			    (int)(MAX_FILE_SIZE / MIB));
	close(fd);
	if (!count)
		return text;
	free(text);
	return NULL;
}

static size_t parsed_size;

static void *allocate_limited(size_t size)
{
	parsed_size += size;
	return parsed_size > MAX_PARSED_SIZE ? NULL : malloc(size);
}

static json_t *parse(const char *text, size_t size, const char *path, struct error *error)
{
	size_t mark = size >= 3 && !strncmp(text, BYTE_ORDER_MARK, 3) ? 3 : 0;
	json_error_t syntax;
	json_t *run;

	parsed_size = 0;
	json_set_alloc_funcs(allocate_limited, free);
	run = json_loadb(text + mark, size - mark, JSON_REJECT_DUPLICATES, &syntax);
	json_set_alloc_funcs(malloc, free);
	if (!run && parsed_size > MAX_PARSED_SIZE)
		error_usage(error, "%s holds too many values to be results", path);
	else if (!run)
		error_usage(error, "%s is not JSON in UTF-8: line %d: %s", path, syntax.line,
			    syntax.text);
	return run;
}

int report_load(struct report *report, const char *path, struct error *error)
{
	size_t size;
	char *text = read_limited(path, &size, error);
	json_t *run = text ? parse(text, size, path, error) : NULL;
	int failed = run ? report_add(report, run, path, error) : -1;

	json_decref(run);
	free(text);
	return failed;
}

void report_free(struct report *report)
{
	for (size_t i = 0; i < report->count; i++)
		result_free(&report->results[i]);
	free(report->results);
	json_decref(report->runs);
	json_decref(report->workloads);
	json_decref(report->places);
	json_decref(report->points);
	json_decref(report->firsts);
	json_decref(report->members);
	strings_free(&report->run_names);
	strings_free(&report->warnings);
	strings_free(&report->findings);
	*report = (struct report){ 0 };
}

const json_t *report_same_points(const struct report *report, const struct result *result)
{
	char *key = make_key(result->workload, result->phase, result->mode_name, result->vcpus);
	const json_t *places = json_object_get(report->points, key);

	free(key);
	return places;
}

const struct result *result_peer_at(const struct result *result, const char *phase,
				    const char *mode)
{
	char *key = make_key(result->settings_key, phase, mode, result->vcpus);
	const json_t *place = json_object_get(result->report->places, key);
	const struct result *peer = &result->report->results[json_integer_value(place)];

	free(key);
	return place && peer != result && !peer->error && !result->error ? peer : NULL;
}

const struct result *result_peer(const struct result *result, enum mode mode)
{
	return result_peer_at(result, result->phase, mode_names[mode]);
}

bool result_lacks_hypercall(const struct result *result)
{
	return !strcmp(result->settings[SETTING_TRANSPORT], "ipi");
}

const struct result *result_equal_mode(const struct result *result)
{
	if (!result_lacks_hypercall(result))
		return NULL;
	if (result->mode == MODE_HYPERCALL)
		return result_peer(result, MODE_STOCK);
	return result->mode == MODE_BATCH ? result_peer(result, MODE_PV) : NULL;
}

bool result_has_number(const struct result *result, const char *key)
{
	return json_is_number(json_object_get(result->json, key));
}

double result_number(const struct result *result, const char *key)
{
	return json_number_value(json_object_get(result->json, key));
}

enum setting results_differ_in(const struct result *one, const struct result *other,
			       enum setting first)
{
	while (first < SETTING_COUNT && !strcmp(one->settings[first], other->settings[first]))
		first++;
	return first;
}

void note_unlike_hosts(const struct result *one, const struct result *other, struct strings *notes)
{
	static const char *const keys[] = { "cpu", "cpus", "halt_polling",
					    "interrupt_acceleration" };

	for (size_t i = 0; i < ARRAY_SIZE(keys); i++) {
		const json_t *ours = json_object_get(one->host, keys[i]);
		const json_t *theirs = json_object_get(other->host, keys[i]);
		bool same = json_is_number(ours) ?
				    json_number_value(ours) == json_number_value(theirs) :
				    json_equal(ours, theirs);
		char *note = format_text("The hosts also differ in \"%s\".", keys[i]);

		if (ours && theirs && !same)
			strings_add_once(notes, note);
		free(note);
	}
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

		if (*next == '\n' || *next == '\t')
			fputc(' ', stream);
		else
			fputc(*next < ' ' || *next == 0x7f || wide_control ? '?' : *next, stream);
		next += wide_control;
	}
	free(text.data);
}

void print_untrusted_lines(FILE *stream, const struct strings *lines)
{
	for (size_t i = 0; i < lines->count; i++) {
		print_untrusted(stream, "%s", lines->items[i]);
		fputc('\n', stream);
	}
}

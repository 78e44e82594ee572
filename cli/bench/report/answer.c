// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/report/answer.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "shared/lib/size.h"

/* Four times the rounds halve an interval. Fewer than this many seldom settle anything. */
#define ADVISED_FACTOR 4
#define ADVISED_ROUNDS 12
#define ADVISED_BOOTS  5

#define NOTICEABLE_FACTOR 1.1

struct answer {
	const struct table *table;
	struct strings *lines;
	json_t *largest; /* for each settings_key, the most vCPUs, where IPIs cost most */
	bool has_comparison;
	bool ratio_is_not_of_times; /* some ratio is far from that of the two times beside it */
	const struct result *unclear; /* a result whose comparison is unclear, or NULL */
};

static json_int_t most_vcpus(const struct answer *answer, const struct result *result)
{
	return number_of(answer->largest, result->settings_key);
}

bool answer_is_about(const struct result *result)
{
	if (result->error || result->mode == MODE_COUNT || result_equal_mode(result))
		return false;
	for (enum mode mode = result->mode + 1; mode < MODE_COUNT; mode++) {
		const struct result *peer = result_peer(result, mode);

		if (peer && !result_equal_mode(peer))
			return false;
	}
	return true;
}

/* A workload without the mode off leaves HVO off in the mode stock, or sets it in each phase. */
static bool has_mode_off(const struct result *result)
{
	const struct workload *workload = workload_find(result->workload);

	return workload && (workload->modes & MODE_BIT(MODE_OFF));
}

const char *mode_in_words(const struct result *result)
{
	if (result->mode == MODE_OFF)
		return "HVO off";
	if (result->mode == MODE_STOCK)
		return has_mode_off(result) ? "HVO on" : "the stock kernel";
	if (result->mode == MODE_HYPERCALL)
		return "the hypercall alone";
	if (result->mode == MODE_BATCH && !result_lacks_hypercall(result))
		return "batching alone";
	return "pvflush";
}

static void add_heading(const struct answer *answer, struct comparison comparison,
			enum against against)
{
	const struct result *result = comparison.result;
	char *settings = table_describe(answer->table, result, 0, SETTING_COUNT);
	double saved = memory_saved(result);
	double huge = result_number(result, "huge_bytes");
	struct text line;

	fprintf(text_open(&line), "%s, %s%s%d vCPU%s%s: %s against %s", result->workload, settings,
		*settings ? ", " : "", (int)result->vcpus, result->vcpus > 1 ? "s" : "",
		result->emulated ? " (emulated)" : "", mode_in_words(result),
		mode_in_words(comparison.reference));
	if (against == AGAINST_OFF && saved < 0)
		fputs("; the memory saved was not measured", line.stream);
	else if (against == AGAINST_OFF)
		fprintf(line.stream, " saves %.1f MiB of memory", saved / MIB);
	if (against == AGAINST_OFF && saved > 0 && huge > 0)
		fprintf(line.stream, ", %.1f%% of the huge pages", 100 * saved / huge);
	strings_add(answer->lines, text_close(&line));
	free(line.data);
	free(settings);
}

static void add_case(struct answer *answer, struct comparison comparison)
{
	const struct result *result = comparison.result, *reference = comparison.reference;
	char *text = ratio_text(comparison.speed_up);
	bool unclear = ratio_verdict(comparison.speed_up) == VERDICT_UNCLEAR && !result->hooks_off;

	strings_addf(answer->lines, "  %s: %s%s%s; %.3g s against %.3g s, IPIs %.0f against %.0f",
		     result->phase, unclear ? "unclear, " : "",
		     comparison_is_withheld(comparison) ? "cannot be judged" : text,
		     result->hooks_off ? " without the hooks" : "", result->seconds.median,
		     reference->seconds.median, result->ipis.median, reference->ipis.median);
	if (unclear)
		answer->unclear = result;
	answer->has_comparison = true;
	answer->ratio_is_not_of_times |=
		fabs(log(comparison.speed_up.median * result->seconds.median /
			 reference->seconds.median)) > log(NOTICEABLE_FACTOR);
	free(text);
}

static void add_comparisons(struct answer *answer, enum against against)
{
	const struct table *table = answer->table;
	const struct result *above = NULL;

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		struct comparison comparison = comparison_find(result, against);

		if (!comparison.reference || result->vcpus != most_vcpus(answer, result) ||
		    !answer_is_about(result))
			continue;
		if (!above || strcmp(above->settings_key, result->settings_key) != 0 ||
		    above->mode != result->mode)
			add_heading(answer, comparison, against);
		add_case(answer, comparison);
		above = result;
	}
}

/* Says what would settle a comparison of @unclear, with another mode or with other boots. */
static void add_advice(const struct result *unclear, bool between_boots, struct strings *lines)
{
	size_t units = unclear->times.units.count;

	if (unclear->times.by_boot || between_boots)
		strings_addf(
			lines,
			"  Too few boots for what is unclear: try --boots %zu, or a quieter host.",
			unclear->times.by_boot ? 2 * units : ADVISED_BOOTS);
	else
		strings_addf(
			lines,
			"  Too few rounds for what is unclear: try --repeat %zu, or a quieter host.",
			MIN(MAX(ADVISED_FACTOR * units, ADVISED_ROUNDS), ROUNDS_MAX));
}

/* For a table that compares no machines. Returns false if it has only one, and else says why. */
static bool explain_unpaired_machines(const struct table *table, struct strings *lines)
{
	const struct result *first = NULL;

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *other = table->rows[row];
		enum setting setting = SETTING_TIMES;

		if (other->error)
			continue;
		first = first ?: other;
		if (results_differ_in(first, other, 0) >= SETTING_FIRST_OF_WORK)
			continue;

		if (first->emulated == other->emulated)
			setting = results_differ_in(first, other, SETTING_FIRST_OF_WORK);
		if (setting < SETTING_COUNT)
			strings_addf(lines,
				     "%s: the runs cannot be compared, as they differ in '%s'.",
				     first->workload, setting_names[setting]);
		else
			strings_addf(
				lines,
				"%s: the runs cannot be compared, as no phase, mode and number of vCPUs is in both.",
				first->workload);
		return true;
	}
	return false;
}

static void add_caveats(const struct answer *answer)
{
	const struct table *table = answer->table;
	const char *workload = table->rows[0]->workload;
	size_t failed = 0, counted = 0, with_pages = 0, off = 0, machines = 0;

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];

		failed += result->error != NULL;
		counted += json_object_get(result->json, "huge_pages") != NULL;
		with_pages += result_number(result, "huge_pages") > 0;
		off += result->mode == MODE_OFF;
		machines += comparison_find(result, AGAINST_MACHINE).reference != NULL;
	}
	if (!machines && !explain_unpaired_machines(table, answer->lines) &&
	    !answer->has_comparison)
		strings_addf(answer->lines, "%s has no two modes, kernels or VMMs to compare.",
			     workload);
	if (answer->ratio_is_not_of_times)
		strings_add(
			answer->lines,
			"  Each ratio is the median of the ratios of the rounds, so it can differ from that of the two times.");
	if (answer->unclear)
		add_advice(answer->unclear, false, answer->lines);
	if (answer->has_comparison && !off && has_mode_off(table->rows[0]))
		strings_add(
			answer->lines,
			"  Most machines run with HVO off: add the mode off to compare with that.");
	if (counted && !with_pages)
		strings_add(
			answer->lines,
			"  The command made the kernel allocate or free no huge page, so HVO played no part in its time.");
	if (failed)
		strings_addf(answer->lines, "%s: %zu of %zu points FAILED.", workload, failed,
			     table->row_count);
}

static void add_answer(const struct table *table, struct strings *lines)
{
	struct answer answer = { .table = table, .lines = lines, .largest = json_object() };

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];

		if (result->hooks_off) {
			char *line = format_text(
				"NOT BATCHED: on kernel %s, the driver's hugetlb hooks were %s.",
				result->settings[SETTING_KERNEL], result->hooks_off);

			strings_add_once(lines, line);
			free(line);
		}
		if (comparison_find(result, AGAINST_OFF).reference ||
		    comparison_find(result, AGAINST_STOCK).reference)
			json_object_set_new_nocheck(
				answer.largest, result->settings_key,
				json_integer(MAX(most_vcpus(&answer, result), result->vcpus)));
	}
	add_comparisons(&answer, AGAINST_OFF);
	add_comparisons(&answer, AGAINST_STOCK);
	add_caveats(&answer);
	json_decref(answer.largest);
}

/* Only a file from "pvflush collect" has steps. */
static void add_steps(const json_t *run, struct strings *lines)
{
	const json_t *step;
	size_t i;

	json_array_foreach(json_object_get(run, "steps"), i, step) {
		char *host = member_text(json_object_get(run, "host"), "name");
		char *name = member_text(step, "name"), *summary = member_text(step, "summary");

		strings_addf(lines, "The %s on %s %s: %s.", name, host,
			     flag_of(step, "passed") ? "passed" : "did NOT pass", summary);
		free(host);
		free(name);
		free(summary);
	}
}

void answers_add(const struct report *report, struct strings *lines)
{
	for (size_t i = 0; i < json_array_size(report->runs); i++)
		add_steps(json_array_get(report->runs, i), lines);
	for (struct table table = { .report = report }; table_next(&table);)
		add_answer(&table, lines);
	if (!report->count)
		strings_add(lines, "There are no results.");
}

/* @tables has a table for each pair of machines, "A" and "B", and each work, its "title". */
static void add_machine_row(const struct table *table, struct comparison comparison, json_t *tables)
{
	const struct result *result = comparison.result, *reference = comparison.reference;
	char *first = table_describe(table, reference, 0, SETTING_FIRST_OF_WORK);
	char *second = table_describe(table, result, 0, SETTING_FIRST_OF_WORK);
	char *work = table_describe(table, result, SETTING_FIRST_OF_WORK, SETTING_COUNT);
	char *title = format_text("%s %s, mode %s%s%s%s", result->workload, result->phase,
				  result->mode_name, *work ? ", " : "", work,
				  result->emulated ? " (emulated)" : "");
	char *key = format_text("%s\n%s\n%s", title, first, second);
	char *text = ratio_text(comparison.speed_up);

	/* The name of a run's file need not be UTF-8. */
	if (!json_object_get(tables, key))
		json_object_set_new_nocheck(
			tables, key,
			json_pack("{s:o, s:o, s:s, s:[]}", "A", json_string_nocheck(first), "B",
				  json_string_nocheck(second), "title", title, "rows"));
	json_array_append_new(json_object_get(json_object_get(tables, key), "rows"),
			      json_sprintf("%5d %8.3g %8.3g %7.0f %7.0f  %s", (int)result->vcpus,
					   reference->seconds.median, result->seconds.median,
					   reference->ipis.median, result->ipis.median, text));
	free(first);
	free(second);
	free(work);
	free(title);
	free(key);
	free(text);
}

static void add_machine_lines(json_t *tables, struct strings *lines)
{
	const json_t *table, *row, *above = NULL;
	const char *key;
	size_t i;

	json_object_foreach(tables, key, table) {
		const char *first = text_of(table, "A"), *second = text_of(table, "B");

		if (!above || !text_is(above, "A", first) || !text_is(above, "B", second)) {
			if (lines->count)
				strings_add(lines, "");
			strings_addf(lines, "A: %s", first);
			strings_addf(lines, "B: %s", second);
		}
		strings_append(lines, "", text_of(table, "title"),
			       "vCPUs    A (s)    B (s)  A IPIs  B IPIs  B against A");
		json_array_foreach(json_object_get(table, "rows"), i, row)
			strings_add(lines, json_string_value(row));
		above = table;
	}
}

void machine_tables_add(const struct report *report, struct strings *lines)
{
	const struct result *unclear = NULL;
	json_t *tables = json_object();
	struct strings notes = { 0 };
	bool few_boots = false;

	for (struct table table = { .report = report }; table_next(&table);) {
		for (size_t row = 0; row < table.row_count; row++) {
			const struct result *result = table.rows[row];
			struct comparison found = comparison_find(result, AGAINST_MACHINE);

			if (!found.reference || result_equal_mode(result))
				continue;
			add_machine_row(&table, found, tables);
			note_unlike_hosts(result, found.reference, &notes);
			few_boots |= !boots_suffice(&result->times, &found.reference->times);
			if (ratio_verdict(found.speed_up) == VERDICT_UNCLEAR)
				unclear = found.reference->times.by_boot ? result : found.reference;
		}
	}
	add_machine_lines(tables, lines);
	if (json_object_size(tables))
		strings_append(lines, "",
			       "Times are medians; the 95% intervals allow for how boots differ.");
	if (few_boots)
		strings_addf(
			lines,
			"Under %d boots or %d rounds cannot show that: a factor of %d is allowed.",
			INTERVAL_MIN_ROUNDS, INTERVAL_FREE_ROUNDS, UNSEEN_BOOT_FACTOR);
	if (unclear)
		add_advice(unclear, true, lines);
	strings_extend(lines, &notes);
	strings_free(&notes);
	json_decref(tables);
}

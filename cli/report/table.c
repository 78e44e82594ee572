// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/table.h"

#include <stdlib.h>
#include <string.h>

#include "cli/report/notes.h"

/* A result's own numbers. A column appears if any row has a value for it. */
static const struct figure {
	const char *key;
	const char *heading;
	double unit;
	int decimals;
	bool hide_zeros; /* the column is left out if it would show nothing else */
	const char *workload; /* the only one whose table shows it, or NULL */
} figures[] = {
	{ "ipis", "IPIs", 1, 0, false, NULL },
	{ "hypercalls", "hypercalls", 1, 0, false, NULL },
	{ "fallbacks", "fall-backs", 1, 0, true, NULL },
	{ "halt_exits", "halt exits", 1, 0, false, NULL },
	{ "halt_wakeups", "host wake-ups", 1, 0, false, "flush" },
	{ "saved_bytes", "saved MiB", 1 << 20, 1, true, NULL },
	{ "touch_exits", "exits", 1, 0, true, NULL },
	{ "discarded_bytes", "discarded MiB", 1 << 20, 0, false, NULL },
	{ "unpin_seconds", "unpin us", 1e-6, 0, false, NULL },
	{ "speed_up_over_batched", "vs batched", 1, 2, false, NULL },
	{ "p99_seconds", "p99 us", 1e-6, 0, false, NULL },
	{ "faults_per_second", "faults/s", 1, 0, false, NULL },
	{ "faults_per_cpu_second", "faults/CPU-s", 1, 0, false, NULL },
};

static struct strings *add_column(struct table *table, const char *heading, bool numeric)
{
	struct table_column *column;

	table->columns =
		checked(reallocarray(table->columns, table->column_count + 1, sizeof(*column)));
	column = &table->columns[table->column_count++];
	*column = (struct table_column){ .numeric = numeric };
	strings_add(&column->cells, heading);
	return &column->cells;
}

bool table_setting_varies(const struct table *table, enum setting setting)
{
	for (size_t row = 1; row < table->row_count; row++)
		if (strcmp(table->rows[row]->settings[setting],
			   table->rows[0]->settings[setting]) != 0)
			return true;
	return false;
}

static void add_settings(struct table *table)
{
	size_t size = 0;
	FILE *caption = checked(open_memstream(&table->caption, &size));

	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		const char *first = table->rows[0]->settings[setting];

		if (table_setting_varies(table, setting)) {
			struct strings *cells = add_column(table, setting_names[setting], false);

			for (size_t row = 0; row < table->row_count; row++)
				strings_add(cells, table->rows[row]->settings[setting]);
		} else if (strcmp(first, setting == SETTING_HELD ? "0" : "-") != 0) {
			fprintf(caption, "%s%s=%s", ftell(caption) ? " " : "",
				setting_names[setting], first);
		}
	}
	fclose(caption);
}

static void add_work(struct table *table)
{
	struct strings *cells = add_column(table, "vCPUs", true);

	for (size_t row = 0; row < table->row_count; row++)
		strings_addf(cells, "%" JSON_INTEGER_FORMAT, table->rows[row]->vcpus);
	cells = add_column(table, "phase", false);
	for (size_t row = 0; row < table->row_count; row++)
		strings_add(cells, table->rows[row]->phase);
	cells = add_column(table, "mode", false);
	for (size_t row = 0; row < table->row_count; row++)
		strings_add(cells, table->rows[row]->mode);
}

static void add_seconds(struct strings *cells, double seconds)
{
	if (seconds <= 0)
		strings_add(cells, "-");
	else
		strings_addf(cells, "%.*f", seconds < 0.001 ? 7 : seconds < 0.01 ? 5 : 4, seconds);
}

static void add_medians(struct table *table)
{
	struct strings *cells = add_column(table, "seconds", true);

	for (size_t row = 0; row < table->row_count; row++) {
		if (table->rows[row]->error)
			strings_add(cells, "FAILED");
		else
			add_seconds(cells, table->rows[row]->seconds);
	}
}

static void add_other_times(struct table *table)
{
	struct strings *cells = add_column(table, "spread", true);

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];

		if (result->slowest > result->fastest)
			strings_addf(cells, "%.0f%%",
				     100 * (result->slowest - result->fastest) / result->seconds);
		else
			strings_add(cells, "-");
	}

	cells = add_column(table, "warm-up", true);
	for (size_t row = 0; row < table->row_count; row++)
		add_seconds(cells, json_number_value(json_object_get(table->rows[row]->json,
								     "warm_up_seconds")));
}

static bool figure_is_shown(const struct table *table, const struct figure *figure)
{
	if (figure->workload && strcmp(figure->workload, table->workload) != 0)
		return false;

	for (size_t row = 0; row < table->row_count; row++) {
		const json_t *value = json_object_get(table->rows[row]->json, figure->key);

		if (json_is_number(value) && (!figure->hide_zeros || json_number_value(value) != 0))
			return true;
	}
	return false;
}

static void add_figure(struct table *table, const struct figure *figure)
{
	struct strings *cells = add_column(table, figure->heading, true);

	for (size_t row = 0; row < table->row_count; row++) {
		const json_t *value = json_object_get(table->rows[row]->json, figure->key);

		if (json_is_number(value))
			strings_addf(cells, "%.*f", figure->decimals,
				     json_number_value(value) / figure->unit);
		else
			strings_add(cells, "-");
	}
}

/* Our time over that of @mode, or with @inverse, its time over ours. */
static void add_ratio(struct table *table, const struct report *report, const char *heading,
		      const char *mode, bool inverse)
{
	struct strings *cells = add_column(table, heading, true);
	bool any = false;

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		const struct result *peer = report_peer(report, result, mode);
		double ratio;

		if (!peer || peer == result || result->error) {
			strings_add(cells, "-");
			continue;
		}
		ratio = inverse ? peer->seconds / result->seconds : result->seconds / peer->seconds;
		strings_addf(cells, "%.*fx", ratio < 10 ? 2 : 1, ratio);
		any = true;
	}
	if (!any)
		strings_free(&table->columns[--table->column_count].cells);
}

static void table_build(struct table *table, const struct report *report)
{
	table->rows = checked(calloc(report->count, sizeof(const struct result *)));
	for (size_t i = 0; i < report->count; i++)
		if (!strcmp(report->results[i].workload, table->workload))
			table->rows[table->row_count++] = &report->results[i];

	add_settings(table);
	add_work(table);
	add_medians(table);
	add_ratio(table, report, "speed-up", "stock", true);
	add_ratio(table, report, "vs off", "off", false);
	add_other_times(table);
	for (size_t i = 0; i < ARRAY_SIZE(figures); i++)
		if (figure_is_shown(table, &figures[i]))
			add_figure(table, &figures[i]);
	for (size_t row = 0; row < table->row_count; row++)
		notes_add(&table->notes, table->rows[row]);
}

static void table_free(struct table *table)
{
	for (size_t i = 0; i < table->column_count; i++)
		strings_free(&table->columns[i].cells);
	strings_free(&table->notes);
	free(table->columns);
	free(table->caption);
	free(table->rows);
}

int tables_show(const struct report *report,
		int (*show)(const struct table *table, void *context, struct error *error),
		void *context, struct error *error)
{
	struct strings shown = { 0 };
	int failed = 0;

	for (size_t i = 0; !failed && i < report->count; i++) {
		struct table table = { .workload = report->results[i].workload };

		if (strings_contain(&shown, table.workload))
			continue;
		strings_add(&shown, table.workload);
		table_build(&table, report);
		failed = show(&table, context, error);
		table_free(&table);
	}
	strings_free(&shown);
	return failed;
}

bool table_row_starts_group(const struct table *table, size_t row)
{
	const struct result *result = table->rows[row];
	const struct result *above = table->rows[row ? row - 1 : 0];

	return !row || result->run != above->run || result->vcpus != above->vcpus ||
	       strcmp(result->phase, above->phase) != 0 || !results_share_settings(result, above);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define COLUMN_GAP 2

const char table_legend[] =
	"Modes: off = HVO off; stock = HVO without the driver's help; hypercall, batch = one half of\n"
	"pvflush; pv = both. Times are medians, and the spread is their range over the median.\n"
	"The speed-up is over stock, in the same boot.";

struct column {
	const char *heading;
	/* The text, to be freed; NULL for none. */
	char *(*cell)(const struct table *table, const struct result *result,
		      const struct column *column);
	const char *key; /* of the result's member, or the mode to compare with */
	double unit;
	int decimals;
	enum {
		IF_ANY,
		IF_NOT_ZERO,
		IF_FLUSH, /* and the table is that workload's */
		ALWAYS
	} shown;
};

static char *text_cell(const struct table *table, const struct result *result,
		       const struct column *column)
{
	(void)table;
	return checked(strdup(result_text(result, column->key)));
}

static char *figure_cell(const struct table *table, const struct result *result,
			 const struct column *column)
{
	const json_t *value = json_object_get(result->json, column->key);

	(void)table;
	if (!json_is_number(value))
		return NULL;
	return format_text("%.*f", column->decimals, json_number_value(value) / column->unit);
}

static char *time_cell(const struct table *table, const struct result *result,
		       const struct column *column)
{
	double seconds = result_number(result, column->key);

	(void)table;
	if (result->error)
		return strcmp(column->key, "seconds") ? NULL : format_text("FAILED");
	if (seconds <= 0)
		return NULL;
	return format_text("%.*f", seconds < 0.001 ? 7 : seconds < 0.01 ? 5 : 4, seconds);
}

static char *spread_cell(const struct table *table, const struct result *result,
			 const struct column *column)
{
	double range = result->slowest - result->fastest;

	(void)table, (void)column;
	return range > 0 ? format_text("%.0f%%", 100 * range / result->seconds) : NULL;
}

/* Against the same work in the same boot: how much faster than stock, or slower than off. */
static char *ratio_cell(const struct table *table, const struct result *result,
			const struct column *column)
{
	for (size_t row = 0; !result->error && row < table->row_count; row++) {
		const struct result *peer = table->rows[row];
		double ratio;

		if (peer->error || peer->vcpus != result->vcpus ||
		    strcmp(peer->mode, column->key) != 0 || !results_in_one_curve(peer, result))
			continue;
		ratio = strcmp(column->key, "stock") ? result->seconds / peer->seconds :
						       peer->seconds / result->seconds;
		return peer == result ? NULL : format_text("%.*fx", ratio < 10 ? 2 : 1, ratio);
	}
	return NULL;
}

static const struct column columns[] = {
	{ "vCPUs", figure_cell, "vcpus", 1, 0, ALWAYS },
	{ "phase", text_cell, "phase", .shown = ALWAYS },
	{ "mode", text_cell, "mode", .shown = ALWAYS },
	{ "seconds", time_cell, "seconds", .shown = ALWAYS },
	{ "speed-up", ratio_cell, "stock", .shown = IF_ANY },
	{ "vs off", ratio_cell, "off", .shown = IF_ANY },
	{ "spread", spread_cell, .shown = ALWAYS },
	{ "warm-up", time_cell, "warm_up_seconds", .shown = ALWAYS },
	{ "IPIs", figure_cell, "ipis", 1, 0, IF_ANY },
	{ "hypercalls", figure_cell, "hypercalls", 1, 0, IF_ANY },
	{ "fall-backs", figure_cell, "fallbacks", 1, 0, IF_NOT_ZERO },
	{ "halt exits", figure_cell, "halt_exits", 1, 0, IF_ANY },
	{ "host wake-ups", figure_cell, "halt_wakeups", 1, 0, IF_FLUSH },
	{ "saved MiB", figure_cell, "saved_bytes", 1 << 20, 1, IF_NOT_ZERO },
	{ "exits", figure_cell, "touch_exits", 1, 0, IF_NOT_ZERO },
	{ "discarded MiB", figure_cell, "discarded_bytes", 1 << 20, 0, IF_ANY },
	{ "unpin us", figure_cell, "unpin_seconds", 1e-6, 0, IF_ANY },
	{ "vs batched", figure_cell, "speed_up_over_batched", 1, 2, IF_ANY },
	{ "p99 us", figure_cell, "p99_seconds", 1e-6, 0, IF_ANY },
	{ "faults/s", figure_cell, "faults_per_second", 1, 0, IF_ANY },
	{ "faults/CPU-s", figure_cell, "faults_per_cpu_second", 1, 0, IF_ANY },
};

_Static_assert(SETTING_COUNT + ARRAY_SIZE(columns) <= TABLE_MAX_COLUMNS, "too many columns");

static void add_column(struct table *table, const struct column *column)
{
	struct table_column added = { .numeric = column->cell != text_cell };
	bool shown = column->shown == ALWAYS;

	if (column->shown == IF_FLUSH && strcmp(table->rows[0]->workload, "flush") != 0)
		return;

	strings_add(&added.cells, column->heading);
	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		char *text = column->cell(table, result, column);

		shown |= column->shown == IF_NOT_ZERO ? result_number(result, column->key) != 0 :
							text != NULL;
		strings_add(&added.cells, text ?: "-");
		free(text);
	}
	if (shown)
		table->columns[table->column_count++] = added;
	else
		strings_free(&added.cells);
}

static void add_setting(struct table *table, enum setting setting, FILE *caption)
{
	struct strings *cells = &table->columns[table->column_count].cells;
	const char *first = table->rows[0]->settings[setting];

	strings_add(cells, setting_names[setting]);
	for (size_t row = 0; row < table->row_count; row++) {
		strings_add(cells, table->rows[row]->settings[setting]);
		table->varies[setting] |= strcmp(table->rows[row]->settings[setting], first) != 0;
	}
	if (table->varies[setting]) {
		table->column_count++;
		return;
	}
	strings_free(cells);
	if (strcmp(first, setting == SETTING_HELD ? "0" : "-") != 0)
		fprintf(caption, "%s%s=%s", ftell(caption) ? " " : "", setting_names[setting],
			first);
}

static void add_notes(struct strings *notes, const struct result *result)
{
	const char *kernel = result->settings[SETTING_KERNEL];
	const char *hooks = result_text(result, "hvo_hooks");
	bool faults = !strcmp(result->workload, "fault");
	char *failed = format_text("Failed (kernel %s, %" JSON_INTEGER_FORMAT " vCPUs): %s", kernel,
				   result->vcpus, result->error ?: "");
	char *unbatched = format_text(
		"On kernel %s, batch equals stock, and pv equals hypercall. The hugetlb hooks are %s",
		kernel, hooks);
	const struct {
		bool applies;
		const char *text;
	} all[] = {
		{ result->emulated,
		  "Emulated times come from the lab, not from hardware: compare ratios and counts." },
		{ !strcmp(result_text(result, "transport"), "ipi"),
		  "Where the VMM has no flush hypercall, hypercall equals stock, and pv equals batch." },
		{ *hooks && strcmp(hooks, "on") != 0, unbatched },
		{ faults,
		  "Per-VMA locks are a feature of the guest kernel (6.4 and later), not of the driver." },
		{ faults && result->emulated,
		  "The lab has one emulator thread, so it cannot show parallel scaling." },
		{ result->error, failed },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i].applies)
			strings_add_once(notes, all[i].text);
	free(failed);
	free(unbatched);
}

static bool is_first_of_workload(const struct report *report, const struct result *result)
{
	const struct result *first = report->results;

	while (strcmp(first->workload, result->workload) != 0)
		first++;
	return first == result;
}

bool table_next(struct table *table)
{
	const struct report *report = table->report;
	size_t next = table->rows ? (size_t)(table->rows[0] - report->results) + 1 : 0;
	struct text caption;

	for (size_t i = 0; i < table->column_count; i++)
		strings_free(&table->columns[i].cells);
	strings_free(&table->notes);
	free(table->caption);
	free(table->rows);
	*table = (struct table){ .report = report };

	while (next < report->count && !is_first_of_workload(report, &report->results[next]))
		next++;
	if (next == report->count)
		return false;

	table->rows = checked(calloc(report->count, sizeof(const struct result *)));
	table->rows[table->row_count++] = &report->results[next];
	while (++next < report->count)
		if (!strcmp(report->results[next].workload, table->rows[0]->workload))
			table->rows[table->row_count++] = &report->results[next];

	text_open(&caption);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++)
		add_setting(table, setting, caption.stream);
	table->caption = text_close(&caption);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		add_column(table, &columns[i]);
	for (size_t row = 0; row < table->row_count; row++)
		add_notes(&table->notes, table->rows[row]);
	return true;
}

bool table_row_starts_group(const struct table *table, size_t row)
{
	return !row || table->rows[row]->vcpus != table->rows[row - 1]->vcpus ||
	       !results_in_one_curve(table->rows[row], table->rows[row - 1]);
}

/* In characters, not in bytes of UTF-8. */
static int text_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static void print_table(const struct table *table, FILE *stream)
{
	int widths[TABLE_MAX_COLUMNS] = { 0 };

	for (size_t i = 0; i < table->column_count; i++)
		for (size_t line = 0; line <= table->row_count; line++)
			widths[i] = MAX(widths[i], text_width(table->columns[i].cells.items[line]));

	print_untrusted(stream, "%s: %s", table->rows[0]->workload, table->caption);
	fputs("\n\n", stream);
	for (size_t line = 0; line <= table->row_count; line++) {
		int pending = 0;

		if (line > 1 && table_row_starts_group(table, line - 1))
			fputc('\n', stream);
		for (size_t i = 0; i < table->column_count; i++) {
			const char *cell = table->columns[i].cells.items[line];
			int padding = widths[i] - text_width(cell);
			int before = table->columns[i].numeric ? padding : 0;

			print_untrusted(stream, "%*s%s", pending + before, "", cell);
			pending = COLUMN_GAP + padding - before;
		}
		fputc('\n', stream);
	}

	fputc('\n', stream);
	for (size_t i = 0; i < table->notes.count; i++) {
		print_untrusted(stream, "%s", table->notes.items[i]);
		fputs(i + 1 < table->notes.count ? "\n" : "\n\n", stream);
	}
}

void tables_print(const struct report *report, FILE *stream)
{
	for (struct table table = { .report = report }; table_next(&table);)
		print_table(&table, stream);
	fprintf(stream, "%s\n", report->count ? table_legend : "There are no results.");
}

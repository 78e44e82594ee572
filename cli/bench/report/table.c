// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/report/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/bench/report/ratio.h"

#define COLUMN_GAP 2
/* A longer cell runs over its column, and does not widen all others. */
#define MAX_COLUMN_WIDTH 80

const char table_legend[] =
	"Modes: off = HVO off; stock = HVO without the driver's help; hypercall, batch = one half of\n"
	"pvflush; pv = both. Times and counts are medians, and brackets hold 95% confidence intervals.\n"
	"\"No difference\" means that the interval rules out one of 10%. A ratio that is unclear is given\n"
	"as the two ends of its interval.";

struct cell {
	const struct result *result;
	const struct column *column;
};

struct column {
	const char *heading;
	/* The text, to be freed; NULL for none. */
	char *(*cell)(struct cell cell);
	const char *key; /* of the result's member, or the mode to compare with */
	double unit;
	int decimals;
	enum {
		IF_ANY,
		IF_NOT_ZERO,
		IF_FLUSH, /* as IF_ANY, but only for the workload "flush" */
		ALWAYS
	} shown;
	bool major; /* even a narrow page shows it */
};

static char *text_cell(struct cell cell)
{
	return checked(strdup(text_of(cell.result->json, cell.column->key)));
}

static char *figure_cell(struct cell cell)
{
	double figure = result_number(cell.result, cell.column->key) / cell.column->unit;

	if (!result_has_number(cell.result, cell.column->key))
		return NULL;
	/* What rounds to zero has no sign. */
	if (fabs(figure) * pow(10, cell.column->decimals) <= 0.5)
		figure = 0;
	return format_text("%.*f", cell.column->decimals, figure);
}

static int time_decimals(double seconds)
{
	if (seconds < 0.001)
		return 7;
	return seconds < 0.01 ? 5 : 4;
}

static char *time_cell(struct cell cell)
{
	double seconds = result_number(cell.result, cell.column->key);

	if (cell.result->error)
		return strcmp(cell.column->key, "seconds") ? NULL : format_text("FAILED");
	if (seconds <= 0)
		return NULL;
	return format_text("%.*f", time_decimals(seconds), seconds);
}

static char *interval_cell(struct cell cell)
{
	struct interval seconds = cell.result->seconds;
	int decimals = time_decimals(seconds.median);

	if (!interval_is_known(seconds))
		return NULL;
	return format_text("%.*f-%.*f", decimals, seconds.low, decimals, seconds.high);
}

/* The range of the rounds over their median, shown where there are too few for an interval. */
static char *spread_cell(struct cell cell)
{
	double range = cell.result->range.high - cell.result->range.low;

	if (range <= 0 || interval_is_known(cell.result->seconds))
		return NULL;
	return format_text("%.0f%%", 100 * range / cell.result->seconds.median);
}

static char *ratio_cell(struct cell cell)
{
	const struct result *peer =
		result_peer_at(cell.result, cell.result->phase, cell.column->key);
	const struct result *equal = result_equal_mode(cell.result);

	if (!peer || cell.result->mode == MODE_OFF)
		return NULL;
	if (equal)
		return format_text("same mode as %s", equal->mode_name);
	return comparison_text(comparison_of(cell.result, peer));
}

/* The phases of "pin" are named SIZE-WAY. This is the speed-up over SIZE-batched. */
static char *pin_cell(struct cell cell)
{
	char *phase = format_text("%.*s-batched", (int)strcspn(cell.result->phase, "-"),
				  cell.result->phase);
	const struct result *peer = result_peer_at(cell.result, phase, cell.result->mode_name);

	free(phase);
	return peer ? ratio_text(comparison_of(cell.result, peer).speed_up) : NULL;
}

static char *change_cell(struct cell cell)
{
	return cell.result->change ? checked(strdup(cell.result->change)) : NULL;
}

static const struct column columns[] = {
	{ "vCPUs", figure_cell, "vcpus", 1, 0, .shown = ALWAYS, .major = true },
	{ "phase", text_cell, "phase", .shown = ALWAYS, .major = true },
	{ "mode", text_cell, "mode", .shown = ALWAYS, .major = true },
	{ "seconds", time_cell, "seconds", .shown = ALWAYS, .major = true },
	{ "interval", interval_cell, .shown = IF_ANY },
	{ "vs off", ratio_cell, "off", .shown = IF_ANY, .major = true },
	{ "vs stock", ratio_cell, "stock", .shown = IF_ANY, .major = true },
	{ "vs baseline", change_cell, .shown = IF_ANY, .major = true },
	{ "spread", spread_cell, .shown = IF_ANY },
	{ "warm-up", time_cell, "warm_up_seconds", .shown = ALWAYS },
	{ "IPIs", figure_cell, "ipis", 1, 0, .shown = IF_ANY, .major = true },
	{ "hypercalls", figure_cell, "hypercalls", 1, 0, .shown = IF_ANY },
	{ "fall-backs", figure_cell, "fallbacks", 1, 0, .shown = IF_NOT_ZERO },
	{ "halt exits", figure_cell, "halt_exits", 1, 0, .shown = IF_ANY },
	{ "host wake-ups", figure_cell, "halt_wakeups", 1, 0, .shown = IF_FLUSH },
	{ "gained MiB", figure_cell, "saved_bytes", 1 << 20, 1, .shown = IF_NOT_ZERO },
	{ "zeroing skipped MiB", figure_cell, "zero_skipped_bytes", 1 << 20, 0,
	  .shown = IF_NOT_ZERO },
	{ "HVO saves MiB", figure_cell, "hvo_saved_bytes", 1 << 20, 1, .shown = IF_NOT_ZERO },
	{ "exits", figure_cell, "touch_exits", 1, 0, .shown = IF_NOT_ZERO },
	{ "discarded MiB", figure_cell, "discarded_bytes", 1 << 20, 0, .shown = IF_ANY },
	{ "unpin us", figure_cell, "unpin_seconds", 1e-6, 0, .shown = IF_ANY },
	{ "vs batched", pin_cell, .shown = IF_ANY, .major = true },
	{ "huge pages", figure_cell, "huge_pages", 1, 0, .shown = IF_ANY },
	{ "p99 us", figure_cell, "p99_seconds", 1e-6, 0, .shown = IF_ANY },
	{ "faults/s", figure_cell, "faults_per_second", 1, 0, .shown = IF_ANY },
	{ "faults/CPU-s", figure_cell, "faults_per_cpu_second", 1, 0, .shown = IF_ANY },
	{ "mmap_lock/fault", figure_cell, "mmap_locks_per_fault", 1, 3, .shown = IF_ANY },
	{ "mmaps/s", figure_cell, "mmaps_per_second", 1, 0, .shown = IF_ANY },
};

_Static_assert(SETTING_COUNT + ARRAY_SIZE(columns) <= TABLE_MAX_COLUMNS, "too many columns");

static void add_column(struct table *table, const struct column *column)
{
	struct table_column added = { .numeric = column->cell != text_cell,
				      .minor = !column->major };
	bool shown = column->shown == ALWAYS;

	if (column->shown == IF_FLUSH && strcmp(table->rows[0]->workload, "flush") != 0)
		return;

	strings_add(&added.cells, column->heading);
	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		char *text = column->cell((struct cell){ result, column });

		if (column->shown == IF_NOT_ZERO)
			shown |= result_number(result, column->key) != 0;
		else
			shown |= text != NULL;
		strings_add(&added.cells, text ?: "-");
		free(text);
	}
	if (shown)
		table->columns[table->column_count++] = added;
	else
		strings_free(&added.cells);
}

/* A setting gets a column if it varies, and otherwise a place in @caption if it has a value. */
static void add_setting(struct table *table, enum setting setting, FILE *caption)
{
	struct strings *cells = &table->columns[table->column_count].cells;
	const char *first = table->rows[0]->settings[setting];
	bool varies = false;

	if (setting == SETTING_RUN && !table->report->repeats_host)
		return;
	strings_add(cells, setting_names[setting]);
	for (size_t row = 0; row < table->row_count; row++) {
		strings_add(cells, table->rows[row]->settings[setting]);
		varies |= strcmp(table->rows[row]->settings[setting], first) != 0;
	}
	if (varies) {
		table->column_count++;
		return;
	}
	strings_free(cells);
	if (strcmp(first, setting == SETTING_HELD || setting == SETTING_PAGES ? "0" : "-") != 0)
		fprintf(caption, "%s%s=%s", ftell(caption) ? " " : "", setting_names[setting],
			first);
}

/* Adds the caveats that apply to @result. The keys of @notes are a set that keeps its order. */
static void add_notes(json_t *notes, const struct result *result)
{
	const char *kernel = result->settings[SETTING_KERNEL];
	bool faults = !strcmp(result->workload, "fault");
	char *failed = format_text("Failed (kernel %s, %" JSON_INTEGER_FORMAT " vCPUs): %s", kernel,
				   result->vcpus, result->error ?: "");
	char *unbatched = format_text(
		"On kernel %s, batch equals stock, and pv equals hypercall. The hugetlb hooks are %s",
		kernel, result->hooks_off ?: "");
	const struct {
		bool applies;
		const char *text;
	} all[] = {
		{ result->emulated,
		  "Emulated times come from the lab, not from hardware: compare ratios and counts." },
		{ result_lacks_hypercall(result),
		  "Without a flush hypercall, the mode hypercall is the same as stock, and batch the same as pv." },
		{ result->hooks_off, unbatched },
		{ !strcmp(result->workload, "command") &&
			  !strcmp(result->settings[SETTING_INIT_ON_ALLOC], "0"),
		  "Debian's kernels zero each new page, which this one did not: see --append init_on_alloc=1." },
		{ faults,
		  "Per-VMA locks are a feature of the guest kernel (6.4 and later), not of the driver." },
		{ faults && result->emulated &&
			  !strstr(result->settings[SETTING_LAB_OPTIONS], "threads"),
		  "Without --lab-threads, the lab cannot show parallel scaling." },
		{ !result->error && !interval_is_known(result->seconds),
		  "Under 3 rounds give no interval, so such a ratio may be noise. The spread is the range over the median." },
		{ result->error, failed },
	};

	for (size_t i = 0; i < ARRAY_SIZE(all); i++)
		if (all[i].applies)
			json_object_set_new_nocheck(notes, all[i].text, json_null());
	free(failed);
	free(unbatched);
}

/* Whether two rows differ in @setting, though they agree in all that @tells_apart has so far. */
static bool tells_rows_apart(const struct table *table, enum setting setting)
{
	json_t *seen = json_object();
	bool differs = false;

	for (size_t row = 0; !differs && row < table->row_count; row++) {
		/* Work is always named in full, and a machine as briefly as can be. */
		char *key =
			table_describe(table, table->rows[row], 0,
				       setting < SETTING_FIRST_OF_WORK ? SETTING_FIRST_OF_WORK : 0);
		const char *value = table->rows[row]->settings[setting];

		/* A point that failed may not have learnt its settings. */
		if (!table->rows[row]->error) {
			differs = strcmp(json_string_value(json_object_get(seen, key)) ?: value,
					 value);
			json_object_set_new_nocheck(seen, key, json_string_nocheck(value));
		}
		free(key);
	}
	json_decref(seen);
	return differs;
}

/* Names each setting that a user chose and varied, or its effect would be credited to another. */
static void name_chosen_settings(struct table *table)
{
	static const enum setting choices[] = { SETTING_KERNEL, SETTING_VMM, SETTING_LAB_OPTIONS,
						SETTING_INIT_ON_ALLOC };
	const struct result *first = NULL;

	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];

		if (result->error)
			continue;
		first = first ?: result;
		for (size_t i = 0; i < ARRAY_SIZE(choices); i++)
			if (strcmp(result->settings[choices[i]], first->settings[choices[i]]) != 0)
				table->tells_apart[choices[i]] = true;
	}
}

static void fill_table(struct table *table, const json_t *places)
{
	json_t *notes = json_object();
	const json_t *value;
	struct text caption;
	const char *note;

	table->rows = checked(calloc(json_array_size(places), sizeof(const struct result *)));
	json_array_foreach(places, table->row_count, value) {
		table->rows[table->row_count] = &table->report->results[json_integer_value(value)];
		add_notes(notes, table->rows[table->row_count]);
	}
	json_object_foreach(notes, note, value)
		strings_add(&table->notes, note);
	json_decref(notes);

	text_open(&caption);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		add_setting(table, setting, caption.stream);
		table->tells_apart[setting] =
			setting != SETTING_RUN && tells_rows_apart(table, setting);
	}
	/* The run is named only where no other setting tells two rows apart. */
	table->tells_apart[SETTING_RUN] = tells_rows_apart(table, SETTING_RUN);
	name_chosen_settings(table);
	table->caption = text_close(&caption);
	for (size_t i = 0; i < ARRAY_SIZE(columns); i++)
		add_column(table, &columns[i]);
}

bool table_next(struct table *table)
{
	json_t *all = table->report->workloads;
	void *next = table->workload ? json_object_iter_next(all, table->workload) :
				       json_object_iter(all);

	for (size_t i = 0; i < table->column_count; i++)
		strings_free(&table->columns[i].cells);
	strings_free(&table->notes);
	free(table->caption);
	free(table->rows);
	*table = (struct table){ .report = table->report, .workload = next };

	if (next)
		fill_table(table, json_object_iter_value(next));
	return table->row_count;
}

bool table_row_starts_group(const struct table *table, size_t row)
{
	const struct result *result = table->rows[row], *above = table->rows[row - !!row];

	return !row || result->vcpus != above->vcpus || strcmp(result->phase, above->phase) != 0 ||
	       strcmp(result->settings_key, above->settings_key) != 0;
}

char *table_describe(const struct table *table, const struct result *result, enum setting first,
		     enum setting end)
{
	struct text text;

	text_open(&text);
	for (enum setting setting = first; setting < end; setting++)
		if (table->tells_apart[setting])
			fprintf(text.stream, "%s%s %s", ftell(text.stream) ? ", " : "",
				setting_names[setting], result->settings[setting]);
	return text_close(&text);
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
			widths[i] =
				MAX(widths[i], MIN(text_width(table->columns[i].cells.items[line]),
						   MAX_COLUMN_WIDTH));

	print_untrusted(stream, "%s: %s", table->rows[0]->workload, table->caption);
	fputs("\n\n", stream);
	for (size_t line = 0; line <= table->row_count; line++) {
		int pending = 0;

		/* Groups of one row need no gaps. */
		if (line > 2 && table_row_starts_group(table, line - 1) &&
		    !table_row_starts_group(table, line - 2))
			fputc('\n', stream);
		for (size_t i = 0; i < table->column_count; i++) {
			const char *cell = table->columns[i].cells.items[line];
			int padding = MAX(widths[i] - text_width(cell), 0);
			int before = table->columns[i].numeric ? padding : 0;

			print_untrusted(stream, "%*s%s", pending + before, "", cell);
			pending = COLUMN_GAP + padding - before;
		}
		fputc('\n', stream);
	}

	fputc('\n', stream);
	print_untrusted_lines(stream, &table->notes);
	if (table->notes.count)
		fputc('\n', stream);
}

void tables_print(const struct report *report, FILE *stream)
{
	for (struct table table = { .report = report }; table_next(&table);)
		print_table(&table, stream);
	if (report->count)
		fprintf(stream, "%s\n", table_legend);
}

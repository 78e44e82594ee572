// SPDX-License-Identifier: GPL-2.0-only
/* gnuplot gets only numbers and our own words, so no text of a result can become a command. */
#include "cli/report/html.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "cli/report/table.h"
#include "shared/abi/catalogue.h"
#include "shared/lib/process.h"

static const char page_start[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>pvflush results</title>\n<style>\n"
	"body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 76em;"
	" margin: 2em auto; padding: 0 1em }\n"
	"h2 { border-bottom: 1px solid #ccc; margin-top: 2em }\n"
	".charts { display: grid; gap: 1em; grid-template-columns:"
	" repeat(auto-fill, minmax(min(28em, 100%), 1fr)) }\n"
	"figure { margin: 0 } figcaption { overflow-wrap: anywhere } small { color: #555 }\n"
	".wide { overflow-x: auto }\n"
	"table { border-collapse: collapse; margin: 1em 0; font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .1em .7em; text-align: left; white-space: nowrap }\n"
	".number { text-align: right } .first { border-top: 1px solid #ccc }\n"
	".pv { font-weight: bold } .failed { color: #b00020 }\n"
	".note { background: #fff6dd; padding: .3em .7em; margin: .3em 0 }\n"
	"</style>\n</head>\n<body>\n<h1>pvflush results</h1>\n";

/* Okabe and Ito's colours, which colour-blind readers can tell apart. */
static const char *const colours[MODE_COUNT] = {
	[MODE_OFF] = "#777777",	  [MODE_STOCK] = "#d55e00", [MODE_HYPERCALL] = "#e69f00",
	[MODE_BATCH] = "#56b4e9", [MODE_PV] = "#0072b2",
};

static bool is_drawn(const struct result *result, const struct result *first)
{
	return !result->error && results_in_one_curve(result, first);
}

/* A line of vCPUs, median and both ends of the range for each point. */
static bool write_points(const struct table *table, const struct result *first, const char *mode,
			 FILE *script)
{
	bool any = false;

	fprintf(script, "$%s << END\n", mode);
	for (size_t row = 0; row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		double faults = result_number(result, "faults_per_second") * result->seconds;
		double times[] = { result->seconds, result->fastest, result->slowest };

		if (!is_drawn(result, first) || strcmp(result->mode, mode) != 0)
			continue;
		any = true;
		fprintf(script, "%" JSON_INTEGER_FORMAT, result->vcpus);
		for (size_t i = 0; i < ARRAY_SIZE(times); i++)
			fprintf(script, " %g", faults > 0 ? faults / times[i] : times[i]);
		fputc('\n', script);
	}
	fputs("END\n", script);
	return any;
}

/* Draws the rows that share a curve with @first against vCPUs. False if there are none. */
static bool write_script(const struct table *table, const struct result *first, FILE *script)
{
	bool rates = result_number(first, "faults_per_second") > 0;
	double least = INFINITY, most = 0;
	struct text plot;

	/* The name keeps its ids apart from those of the page's other charts. */
	fprintf(script,
		"set terminal svg size 560,340 dynamic noenhanced font 'sans-serif,13' name 'chart%td' background 'white'\n"
		"set border 3\nset grid ytics lc rgb '#cccccc'\nset key outside top center horizontal samplen 2\n"
		"set logscale x 2\nset xtics nomirror ()\nset xlabel 'vCPUs'\n"
		"%s\nset ytics nomirror\nset ylabel '%s%s'\n",
		first - table->report->results, rates ? "set yrange [0:*]" : "set logscale y",
		rates ? "faults a second" : "seconds", first->emulated ? " (emulated)" : "");
	for (size_t row = 0; row < table->row_count; row++) {
		double vcpus = (double)table->rows[row]->vcpus;

		if (!is_drawn(table->rows[row], first))
			continue;
		fprintf(script, "set xtics add ('%.0f' %.0f)\n", vcpus, vcpus);
		least = fmin(least, vcpus);
		most = fmax(most, vcpus);
	}

	text_open(&plot);
	/* The range is a vector, since gnuplot's error bars blank out the points. */
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (write_points(table, first, mode_names[mode], script))
			fprintf(plot.stream,
				"%s $%s smooth unique with linespoints lw 2 pt %d ps 0.6 lc rgb '%s' title '%s',"
				" '' using 1:3:(0):($4 - $3) with vectors nohead lc rgb '%s' notitle",
				ftell(plot.stream) ? "," : "plot", mode_names[mode], 5 + 2 * mode,
				colours[mode], mode_names[mode], colours[mode]);
	fprintf(script, "set xrange [%g:%g]\n%s\n", least / 1.25, most * 1.25, text_close(&plot));
	free(plot.data);
	return plot.size;
}

static int write_chart(const struct table *table, const struct result *first, FILE *stream,
		       struct error *error)
{
	FILE *script = checked(fdopen(memfd_create("chart", 0), "w"));
	char *path = format_text("/proc/self/fd/%d", fileno(script));
	const char *argv[] = { "gnuplot", "--default-settings", path, NULL };
	char *svg = NULL;
	int failed = 0;

	if (write_script(table, first, script)) {
		fflush(script);
		if (process_capture(argv, true, &svg, error) || !strstr(svg, "<svg"))
			failed = error_set(
				error,
				"gnuplot could not draw a chart; Debian has it in gnuplot-nox");
		else
			fputs(strstr(svg, "<svg"), stream);
	}
	fclose(script);
	free(path);
	free(svg);
	return failed;
}

static void write_element(FILE *stream, const char *tag, const char *class, const char *text)
{
	if (class)
		fprintf(stream, "<%s class=\"%s\">", tag, class);
	else
		fprintf(stream, "<%s>", tag);
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(stream, "&#%d;", *text);
		else
			fputc(*text, stream);
	}
	fprintf(stream, "</%s>", tag);
}

/* Only for the first row of each chart. */
static int write_figure(const struct table *table, size_t row, FILE *stream, struct error *error)
{
	const struct result *first = table->rows[row];
	size_t above = 0;
	int failed;

	while (above <= row && !is_drawn(table->rows[above], first))
		above++;
	if (above != row)
		return 0;

	fputs("<figure><figcaption>", stream);
	write_element(stream, "b", NULL, first->phase);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		if (table->varies[setting]) {
			fprintf(stream, " <small>%s=</small>", setting_names[setting]);
			write_element(stream, "small", NULL, first->settings[setting]);
		}
	}
	fputs("</figcaption>\n", stream);
	failed = write_chart(table, first, stream, error);
	fputs("</figure>\n", stream);
	return failed;
}

static void write_cells(const struct table *table, size_t line, FILE *stream)
{
	for (size_t i = 0; i < table->column_count; i++)
		write_element(stream, line ? "td" : "th",
			      table->columns[i].numeric ? "number" : NULL,
			      table->columns[i].cells.items[line]);
	fputs("</tr>\n", stream);
}

static int write_section(const struct table *table, FILE *stream, struct error *error)
{
	int failed = 0;

	write_element(stream, "h2", NULL, table->rows[0]->workload);
	write_element(stream, "p", NULL, table->caption);
	for (size_t i = 0; i < table->notes.count; i++)
		write_element(stream, "p", "note", table->notes.items[i]);

	fputs("\n<div class=\"charts\">\n", stream);
	for (size_t row = 0; !failed && row < table->row_count; row++)
		failed = write_figure(table, row, stream, error);

	fputs("</div>\n<div class=\"wide\"><table>\n<tr>", stream);
	write_cells(table, 0, stream);
	for (size_t row = 0; row < table->row_count; row++) {
		fprintf(stream, "<tr class=\"%s%s%s\">",
			table_row_starts_group(table, row) ? "first" : "",
			strcmp(table->rows[row]->mode, "pv") ? "" : " pv",
			table->rows[row]->error ? " failed" : "");
		write_cells(table, row + 1, stream);
	}
	fputs("</table></div>\n", stream);
	return failed;
}

static void write_host(json_t *host, FILE *stream)
{
	const json_t *value;
	const char *key;

	fputs("<div class=\"wide\"><table>\n", stream);
	json_object_foreach(host, key, value) {
		char *dumped = checked(json_dumps(value, JSON_ENCODE_ANY));

		fputs("<tr>", stream);
		write_element(stream, "th", NULL, key);
		write_element(stream, "td", NULL, json_string_value(value) ?: dumped);
		fputs("</tr>\n", stream);
		free(dumped);
	}
	fputs("</table></div>\n", stream);
}

int html_write(const struct report *report, FILE *stream, struct error *error)
{
	const json_t *run;
	int failed = 0;
	size_t i;

	fputs(page_start, stream);
	write_element(stream, "p", NULL, table_legend);
	for (struct table table = { .report = report }; table_next(&table);)
		failed = failed ?: write_section(&table, stream, error);

	fputs("<h2>Hosts</h2>\n", stream);
	json_array_foreach(report->runs, i, run)
		write_host(json_object_get(run, "host"), stream);
	fputs("</body>\n</html>\n", stream);
	return failed;
}

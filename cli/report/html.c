// SPDX-License-Identifier: GPL-2.0-only
#include <stdlib.h>
#include <string.h>

#include "cli/report/chart.h"
#include "cli/report/formats.h"
#include "cli/report/notes.h"
#include "shared/lib/error.h"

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

struct page {
	FILE *stream;
	size_t charts;
};

static void write_text(const char *text, FILE *stream)
{
	for (; *text; text++) {
		if (strchr("<>&\"'", *text))
			fprintf(stream, "&#%d;", *text);
		else
			fputc(*text, stream);
	}
}

static void write_element(FILE *stream, const char *tag, const char *class, const char *text)
{
	if (class)
		fprintf(stream, "<%s class=\"%s\">", tag, class);
	else
		fprintf(stream, "<%s>", tag);
	write_text(text, stream);
	fprintf(stream, "</%s>", tag);
}

static bool starts_chart(const struct table *table, size_t row)
{
	for (size_t above = 0; above < row; above++)
		if (!table->rows[above]->error &&
		    chart_shares(table->rows[above], table->rows[row]))
			return false;
	return !table->rows[row]->error;
}

static int write_figure(struct page *page, const struct table *table, const struct result *first,
			struct error *error)
{
	int failed;

	fputs("<figure><figcaption>", page->stream);
	write_element(page->stream, "b", NULL, first->phase);
	fputs(" <small>", page->stream);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		if (!table_setting_varies(table, setting))
			continue;
		fprintf(page->stream, " %s=", setting_names[setting]);
		write_text(first->settings[setting], page->stream);
	}
	fputs("</small></figcaption>\n", page->stream);
	failed = chart_write(table, first, ++page->charts, page->stream, error);
	fputs("</figure>\n", page->stream);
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

static int write_section(const struct table *table, void *context, struct error *error)
{
	struct page *page = context;
	FILE *stream = page->stream;
	int failed = 0;

	write_element(stream, "h2", NULL, table->workload);
	write_element(stream, "p", NULL, table->caption);
	for (size_t i = 0; i < table->notes.count; i++)
		write_element(stream, "p", "note", table->notes.items[i]);

	fputs("\n<div class=\"charts\">\n", stream);
	for (size_t row = 0; !failed && row < table->row_count; row++)
		if (starts_chart(table, row))
			failed = write_figure(page, table, table->rows[row], error);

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

int report_write_html(const struct report *report, FILE *stream, struct error *error)
{
	struct page page = { .stream = stream };
	const json_t *run;
	int failed;
	size_t i;

	fputs(page_start, stream);
	write_element(stream, "p", NULL, notes_legend);
	failed = tables_show(report, write_section, &page, error);

	fputs("<h2>Hosts</h2>\n", stream);
	json_array_foreach(report->runs, i, run)
		write_host(json_object_get(run, "host"), stream);
	fputs("</body>\n</html>\n", stream);
	return failed;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/report/html.h"

#include <stdlib.h>
#include <string.h>

#include "cli/bench/report/answer.h"
#include "cli/bench/report/chart.h"

/* Each chart takes a run of gnuplot, and nobody reads more than this many. */
#define MAX_CHARTS 128
/* A longer list of findings against the baseline starts folded away. */
#define FEW_FINDINGS 12

static const char page_start[] =
	"<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<title>pvflush results</title>\n<style>\n"
	":root { color-scheme: light dark; --rule: #8886 }\n"
	"body { font: 15px/1.45 sans-serif; max-width: 84em; margin: 2em auto; padding: 0 1em }\n"
	"p, li, .host { overflow-wrap: anywhere } p, li { max-width: 60em }\n"
	"h2 { border-bottom: 1px solid var(--rule); margin-top: 2em }\n"
	".answer, .case { border-left: 4px solid #0072b2; margin: 0; padding-left: .7em }\n"
	".answer { font-weight: bold; margin-top: 1em } .case { padding-left: 2.7em; text-indent: -1em }\n"
	".charts { display: grid; gap: 1em; margin-top: 1em; align-items: start; grid-template-columns:"
	" repeat(auto-fill, minmax(min(34em, 100%), 1fr)) }\n"
	".legend { opacity: .75 } .wide, pre { overflow-x: auto } pre { font-size: min(15px, 2.1vw) }\n"
	"table { border-collapse: collapse; margin: 1em 0; font-size: 13px;"
	" font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .1em .45em; text-align: left; vertical-align: top }\n"
	".wide td, .host th { white-space: nowrap }\n"
	".number { text-align: right } .first { border-top: 1px solid var(--rule) }\n"
	".pv { background: #0072b222 } .failed { color: #b00020 }\n"
	".note { background: #e69f0028; padding: .3em .7em; margin: .3em 0 }\n"
	".narrow { display: none }\n"
	"@media (prefers-color-scheme: dark) { .failed { color: #ff8a80 }"
	" svg { filter: invert(.93) hue-rotate(180deg) } }\n"
	"@media (max-width: 64em) { .minor { display: none } .narrow { display: block } }\n"
	"@media (max-width: 32em) { table { font-size: 11px } th, td { padding: .1em .25em } }\n"
	"</style>\n</head>\n<body>\n<h1>pvflush results</h1>\n";

static const char reading_help[] =
	"HVO (HugeTLB vmemmap optimisation) saves memory for each huge page, at the price of IPIs: "
	"interrupts from one CPU to another. In the charts, an error bar is the 95% confidence interval "
	"of the median, or with under 3 rounds their range. Where an axis is logarithmic, 0 IPIs are drawn as 1.";

static void write_text(FILE *stream, const char *text)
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
	write_text(stream, text);
	fprintf(stream, "</%s>", tag);
}

static void write_elements(FILE *stream, const char *tag, const char *class,
			   const struct strings *texts)
{
	for (size_t i = 0; i < texts->count; i++) {
		write_element(stream, tag, class, texts->items[i]);
		fputc('\n', stream);
	}
}

/* *@total counts the charts of the whole page. */
static int write_charts(const struct table *table, size_t *total, FILE *stream, struct error *error)
{
	const struct result *drawn[MAX_CHARTS];
	size_t count = 0;
	int failed = 0;

	fputs("<div class=\"charts\">\n", stream);
	for (size_t row = 0; !failed && row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		size_t same = 0;

		while (same < count && !chart_holds(drawn[same], result))
			same++;
		if (result->error || same < count)
			continue;
		if (*total == MAX_CHARTS) {
			fprintf(stream,
				"<p class=\"note\">Only the first %d charts are drawn.</p>\n",
				MAX_CHARTS);
			break;
		}
		drawn[count++] = result;
		++*total;
		failed = chart_write(table, result, stream, error);
	}
	fputs("</div>\n", stream);
	return failed;
}

static void write_cell(const struct table_column *column, size_t line, FILE *stream)
{
	char *class =
		format_text("%s%s", column->numeric ? "number" : "", column->minor ? " minor" : "");

	write_element(stream, line ? "td" : "th", class, column->cells.items[line]);
	free(class);
}

static void write_table(const struct table *table, FILE *stream)
{
	fputs("<div class=\"wide\"><table>\n", stream);
	for (size_t line = 0; line <= table->row_count; line++) {
		const struct result *result = line ? table->rows[line - 1] : NULL;

		fprintf(stream, "<tr class=\"%s%s%s\">",
			result && table_row_starts_group(table, line - 1) ? "first" : "",
			result && result->mode == MODE_PV ? " pv" : "",
			result && (result->error || result->regressed) ? " failed" : "");
		for (size_t i = 0; i < table->column_count; i++)
			write_cell(&table->columns[i], line, stream);
		fputs("</tr>\n", stream);
	}
	fputs("</table></div>\n<p class=\"narrow legend\">A wider window shows more columns.</p>\n",
	      stream);
}

static int write_section(const struct table *table, size_t *charts, FILE *stream,
			 struct error *error)
{
	write_element(stream, "h2", NULL, table->rows[0]->workload);
	write_element(stream, "p", NULL, table->caption);
	write_elements(stream, "p", "note", &table->notes);
	if (write_charts(table, charts, stream, error))
		return -1;
	write_table(table, stream);
	return 0;
}

static void write_answers(const struct report *report, FILE *stream)
{
	struct strings lines = { 0 };

	answers_add(report, &lines);
	for (size_t i = 0; i < lines.count; i++)
		write_element(stream, "p", *lines.items[i] == ' ' ? "case" : "answer",
			      lines.items[i]);
	strings_free(&lines);

	machine_tables_add(report, &lines);
	fputs("\n<pre>", stream);
	write_elements(stream, "span", NULL, &lines);
	fputs("</pre>\n", stream);
	strings_free(&lines);
}

static void write_findings(const struct report *report, FILE *stream)
{
	const struct strings *lines = &report->findings;

	if (!lines->count)
		return;
	write_element(stream, "p", report->check_failed ? "answer failed" : "answer",
		      lines->items[lines->count - 1]);
	fprintf(stream, "\n<details%s><summary>Findings</summary><ul>\n",
		lines->count > FEW_FINDINGS ? "" : " open");
	write_elements(stream, "li", NULL, &(struct strings){ lines->items, lines->count - 1 });
	fputs("</ul></details>\n", stream);
}

static void write_host(const char *run_name, json_t *host, FILE *stream)
{
	const json_t *value;
	const char *key;

	write_element(stream, "h3", NULL, run_name);
	fputs("<table class=\"host\">\n", stream);
	json_object_foreach(host, key, value) {
		char *dumped = checked(json_dumps(value, JSON_ENCODE_ANY));

		fputs("<tr>", stream);
		write_element(stream, "th", NULL, key);
		write_element(stream, "td", NULL, json_string_value(value) ?: dumped);
		fputs("</tr>\n", stream);
		free(dumped);
	}
	fputs("</table>\n", stream);
}

int html_write(const struct report *report, FILE *stream, struct error *error)
{
	const json_t *run;
	size_t charts = 0, i;
	int failed = 0;

	fputs(page_start, stream);
	write_elements(stream, "p", "note failed", &report->warnings);
	write_answers(report, stream);
	write_findings(report, stream);
	for (struct table table = { .report = report }; table_next(&table);)
		failed = failed ?: write_section(&table, &charts, stream, error);
	write_element(stream, "p", "legend", table_legend);
	write_element(stream, "p", "legend", reading_help);

	fputs("<h2>Runs and their hosts</h2>\n", stream);
	json_array_foreach(report->runs, i, run)
		write_host(report->run_names.items[i], json_object_get(run, "host"), stream);
	fputs("</body>\n</html>\n", stream);
	return failed;
}

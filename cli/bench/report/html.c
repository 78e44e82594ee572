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
	"body { font: 15px/1.45 sans-serif; color: #222; background: #fff; max-width: 84em;"
	" margin: 2em auto; padding: 0 1em }\n"
	"p, li, figcaption, .host { overflow-wrap: anywhere } p, li { max-width: 60em }\n"
	"h2 { border-bottom: 1px solid #ccc; margin-top: 2em }\n"
	".answer { font-size: 110%; border-left: 4px solid #0072b2; padding-left: .7em }\n"
	".charts { display: grid; gap: 1em; margin-top: 1em; grid-template-columns:"
	" repeat(auto-fill, minmax(min(34em, 100%), 1fr)) }\n"
	"figure { margin: 0 } small, .legend { color: #555 }\n"
	".wide { overflow-x: auto }\n"
	"table { border-collapse: collapse; margin: 1em 0; font-size: 13px;"
	" font-variant-numeric: tabular-nums }\n"
	"th, td { padding: .1em .45em; text-align: left; vertical-align: top }\n"
	".number { text-align: right } .first { border-top: 1px solid #ccc }\n"
	"td span { white-space: nowrap } .host th { white-space: nowrap }\n"
	".pv { background: #eaf4fb } .failed { color: #b00020 }\n"
	".note { background: #fff6dd; padding: .3em .7em; margin: .3em 0 }\n"
	".narrow { display: none }\n"
	"@media (max-width: 64em) { .minor { display: none } .narrow { display: block } }\n"
	"@media (max-width: 32em) { table { font-size: 11px } th, td { padding: .1em .25em }"
	" td span { display: none } }\n"
	"</style>\n</head>\n<body>\n<h1>pvflush results</h1>\n";

static const char reading_help[] =
	"HVO (HugeTLB vmemmap optimisation) saves memory for each huge page, at the price of IPIs: "
	"interrupts from one CPU to another. In the charts, an error bar is the 95% confidence interval "
	"of the median, or with under 3 rounds their range. Where an axis is logarithmic, 0 IPIs are drawn as 1.";

static const char comparison_help[] =
	"Red rows are worse than in the baseline, in time or in counts. The column \"vs baseline\" is about "
	"time; \"too noisy\" there means that the rounds could have hidden a doubling.";

static void write_text(FILE *stream, const char *text, size_t length)
{
	for (size_t i = 0; i < length; i++) {
		if (strchr("<>&\"'", text[i]))
			fprintf(stream, "&#%d;", text[i]);
		else
			fputc(text[i], stream);
	}
}

static void write_element(FILE *stream, const char *tag, const char *class, const char *text)
{
	if (class)
		fprintf(stream, "<%s class=\"%s\">", tag, class);
	else
		fprintf(stream, "<%s>", tag);
	write_text(stream, text, strlen(text));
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

static int write_figure(const struct table *table, const struct result *first, FILE *stream,
			struct error *error)
{
	int failed;

	fputs("<figure><figcaption>", stream);
	write_element(stream, "b", NULL, first->phase);
	for (enum setting setting = 0; setting < SETTING_COUNT; setting++) {
		if (table->varies[setting]) {
			fprintf(stream, " <small>%s=</small>", setting_names[setting]);
			write_element(stream, "small", NULL, first->settings[setting]);
		}
	}
	fputs("</figcaption>\n", stream);
	failed = chart_write(table, first, stream, error);
	fputs("</figure>\n", stream);
	return failed;
}

/* *@total counts the charts of the whole page. */
static int write_figures(const struct table *table, size_t *total, FILE *stream,
			 struct error *error)
{
	const struct result *drawn[MAX_CHARTS];
	size_t count = 0;
	int failed = 0;

	fputs("<div class=\"charts\">\n", stream);
	for (size_t row = 0; !failed && row < table->row_count; row++) {
		const struct result *result = table->rows[row];
		size_t same = 0;

		while (same < count && !results_in_one_curve(drawn[same], result))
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
		failed = write_figure(table, result, stream, error);
	}
	fputs("</div>\n", stream);
	return failed;
}

/* A browser may wrap an interval onto the line below its ratio, but not at its hyphen. */
static void write_cell(const struct table_column *column, size_t line, FILE *stream)
{
	const char *text = column->cells.items[line];
	bool is_figure = column->numeric && line;
	size_t first = strcspn(text, " ");

	fprintf(stream, "<%s class=\"%s%s\">", line ? "td" : "th", column->numeric ? "number" : "",
		column->minor ? " minor" : "");
	if (is_figure && text[first] && text[first + 1] == '(') {
		write_text(stream, text, first + 1);
		write_element(stream, "span", NULL, text + first + 1);
	} else if (is_figure && !text[first] && *text != '-' && strchr(text, '-')) {
		write_element(stream, "span", NULL, text);
	} else {
		write_text(stream, text, strlen(text));
	}
	fputs(line ? "</td>" : "</th>", stream);
}

static void write_table(const struct table *table, FILE *stream)
{
	fputs("<div class=\"wide\"><table>\n", stream);
	for (size_t line = 0; line <= table->row_count; line++) {
		const struct result *result = line ? table->rows[line - 1] : NULL;

		fprintf(stream, "<tr class=\"%s%s%s\">",
			result && table_row_starts_group(table, line - 1) ? "first" : "",
			result && !strcmp(result->mode, "pv") ? " pv" : "",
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
	if (write_figures(table, charts, stream, error))
		return -1;
	write_table(table, stream);
	return 0;
}

static void write_comparison(const struct report *report, FILE *stream)
{
	const struct strings *lines = &report->comparison;

	if (!lines->count)
		return;
	write_element(stream, "p", report->comparison_failed ? "answer failed" : "answer",
		      lines->items[lines->count - 1]);
	fprintf(stream, "\n<details%s><summary>Findings</summary><ul>\n",
		lines->count > FEW_FINDINGS ? "" : " open");
	write_elements(stream, "li", NULL, &(struct strings){ lines->items, lines->count - 1 });
	fputs("</ul></details>\n", stream);
	write_element(stream, "p", "legend", comparison_help);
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
	struct strings answers = { 0 };
	const json_t *run;
	size_t charts = 0, i;
	int failed = 0;

	fputs(page_start, stream);
	write_elements(stream, "p", "note failed", &report->warnings);
	answers_add(report, &answers);
	write_elements(stream, "p", "answer", &answers);
	strings_free(&answers);
	write_comparison(report, stream);
	write_element(stream, "p", "legend", table_legend);
	write_element(stream, "p", "legend", reading_help);
	for (struct table table = { .report = report }; table_next(&table);)
		failed = failed ?: write_section(&table, &charts, stream, error);

	fputs("<h2>Runs and their hosts</h2>\n", stream);
	json_array_foreach(report->runs, i, run)
		write_host(report->run_names.items[i], json_object_get(run, "host"), stream);
	fputs("</body>\n</html>\n", stream);
	return failed;
}

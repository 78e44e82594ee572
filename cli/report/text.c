// SPDX-License-Identifier: GPL-2.0-only
#include <sys/param.h>

#include "cli/report/formats.h"
#include "cli/report/notes.h"
#include "cli/report/table.h"
#include "shared/lib/error.h"

#define COLUMN_GAP 2

void print_for_terminal(const char *text, FILE *stream)
{
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		/* U+0080 to U+009F are controls too. */
		bool wide_control = next[0] == 0xc2 && next[1] >= 0x80 && next[1] < 0xa0;

		fputc(*next < ' ' || *next == 0x7f || wide_control ? '?' : *next, stream);
		next += wide_control;
	}
}

static int text_width(const char *text)
{
	int width = 0;

	for (; *text; text++)
		width += (*text & 0xc0) != 0x80;
	return width;
}

static int column_width(const struct table_column *column)
{
	int width = 0;

	for (size_t i = 0; i < column->cells.count; i++)
		width = MAX(width, text_width(column->cells.items[i]));
	return width;
}

static void print_line(const struct table *table, size_t line, FILE *stream)
{
	int pending = 0;

	for (size_t i = 0; i < table->column_count; i++) {
		const struct table_column *column = &table->columns[i];
		const char *cell = column->cells.items[line];
		int padding = column_width(column) - text_width(cell);

		fprintf(stream, "%*s", pending + (column->numeric ? padding : 0), "");
		print_for_terminal(cell, stream);
		pending = COLUMN_GAP + (column->numeric ? 0 : padding);
	}
	fputc('\n', stream);
}

static int print_table(const struct table *table, void *stream, struct error *error)
{
	(void)error;
	print_for_terminal(table->workload, stream);
	fputs(": ", stream);
	print_for_terminal(table->caption, stream);
	fputs("\n\n", stream);

	print_line(table, 0, stream);
	for (size_t row = 0; row < table->row_count; row++) {
		if (row && table_row_starts_group(table, row))
			fputc('\n', stream);
		print_line(table, row + 1, stream);
	}

	fputc('\n', stream);
	for (size_t i = 0; i < table->notes.count; i++) {
		print_for_terminal(table->notes.items[i], stream);
		fputs(i + 1 < table->notes.count ? "\n" : "\n\n", stream);
	}
	return 0;
}

int report_write_text(const struct report *report, FILE *stream)
{
	tables_show(report, print_table, stream, NULL);
	fprintf(stream, "%s\n", report->count ? notes_legend : "There are no results.");
	return 0;
}

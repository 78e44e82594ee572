/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A report as tables of plain text, one for each workload, for a terminal or a page to lay out:
 *
 *	for (struct table table = { .report = report }; table_next(&table);)
 */
#ifndef CLI_BENCH_REPORT_TABLE_H
#define CLI_BENCH_REPORT_TABLE_H

#include "cli/bench/report/report.h"
#include "shared/lib/strings.h"

#define TABLE_MAX_COLUMNS 48

struct table {
	const struct report *report;
	void *workload; /* jansson's iterator over the report's workloads */
	const struct result **rows;
	size_t row_count;
	char *caption; /* the settings that all rows share; the others have columns */
	bool tells_apart[SETTING_COUNT]; /* the settings that table_describe() names */
	struct table_column {
		bool numeric;
		bool minor; /* a narrow page can do without it */
		struct strings cells; /* the heading, then one a row */
	} columns[TABLE_MAX_COLUMNS];
	size_t column_count;
	struct strings notes; /* caveats about these results */
};

/* The explanation that goes with every table. */
extern const char table_legend[];

/*
 * Frees the table's contents, and fills in the next workload's. The loop must run until this
 * returns false, or the last table leaks.
 */
bool table_next(struct table *table);

/* True if the row has other work or another setting than the one above, not only another mode. */
bool table_row_starts_group(const struct table *table, size_t row);

/* Those settings from @first up to @end that tell @result from other rows, in words; to be freed. */
char *table_describe(const struct table *table, const struct result *result, enum setting first,
		     enum setting end);

void tables_print(const struct report *report, FILE *stream);

#endif

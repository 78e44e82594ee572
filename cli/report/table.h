/* SPDX-License-Identifier: GPL-2.0-only */
/* A report as tables of plain text, one a workload, for a terminal or a page to lay out. */
#ifndef CLI_REPORT_TABLE_H
#define CLI_REPORT_TABLE_H

#include "cli/report/report.h"
#include "shared/lib/strings.h"

struct table_column {
	bool numeric;
	struct strings cells; /* the heading, then one a row */
};

struct table {
	const char *workload;
	const struct result **rows;
	size_t row_count;
	char *caption; /* the settings that all rows share; the others have columns */
	struct table_column *columns;
	size_t column_count;
	struct strings notes;
};

/* Calls @show for each workload's table, in the order of the report. It stops at a failure. */
int tables_show(const struct report *report,
		int (*show)(const struct table *table, void *context, struct error *error),
		void *context, struct error *error);

bool table_setting_varies(const struct table *table, enum setting setting);

/* True if the row has other work or another setting than the one above, not only another mode. */
bool table_row_starts_group(const struct table *table, size_t row);

#endif

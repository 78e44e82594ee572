/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_REPORT_CHART_H
#define CLI_REPORT_CHART_H

#include "cli/report/table.h"

/* True if both belong in one chart: they differ in nothing but vCPUs and mode. */
bool chart_shares(const struct result *one, const struct result *other);

/*
 * Writes an <svg> element that draws the rows that share a chart with @first against vCPUs, a line
 * a mode. @number keeps its ids apart from those of other charts.
 */
int chart_write(const struct table *table, const struct result *first, size_t number, FILE *stream,
		struct error *error);

#endif

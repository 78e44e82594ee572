/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Draws the charts of the page, as SVG. It needs gnuplot, and works after a signal has asked us to
 * stop.
 */
#ifndef CLI_BENCH_REPORT_CHART_H
#define CLI_BENCH_REPORT_CHART_H

#include "cli/bench/report/table.h"

/* Whether @result is on the chart of @first. They may differ in machine, vCPUs and mode. */
bool chart_holds(const struct result *first, const struct result *result);
/*
 * Writes the chart of @first as one SVG element. Under the answer for the largest guest, it shows
 * seconds beside IPIs: as lines against vCPUs, or as bars if there is only one vCPU count.
 */
int chart_write(const struct table *table, const struct result *first, FILE *stream,
		struct error *error);
/* The chart of the first point that has a time. Fails if there is none. */
int chart_write_first(const struct report *report, FILE *stream, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Draws the charts of the page, as SVG. It needs gnuplot, and works after a signal has asked us to
 * stop.
 */
#ifndef CLI_BENCH_REPORT_CHART_H
#define CLI_BENCH_REPORT_CHART_H

#include "cli/bench/report/table.h"

/*
 * Writes one SVG element for the rows that differ from @first only in vCPUs and mode. It shows
 * seconds beside IPIs: as lines against vCPUs, or as bars if there is only one vCPU count.
 */
int chart_write(const struct table *table, const struct result *first, FILE *stream,
		struct error *error);

#endif

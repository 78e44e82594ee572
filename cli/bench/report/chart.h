/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_BENCH_REPORT_CHART_H
#define CLI_BENCH_REPORT_CHART_H

#include "cli/bench/report/table.h"

/*
 * Draws the rows that share a curve with @first, as one SVG element with seconds beside IPIs: lines
 * against vCPUs, or bars if there is one vCPU count. It runs gnuplot.
 */
int chart_write(const struct table *table, const struct result *first, FILE *stream,
		struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A report as one HTML page that needs no other file: the answers, and the charts and table of each
 * workload. Text from the results is escaped.
 */
#ifndef CLI_BENCH_REPORT_HTML_H
#define CLI_BENCH_REPORT_HTML_H

#include "cli/bench/report/report.h"

/* Fails if gnuplot cannot draw a chart. */
int html_write(const struct report *report, FILE *stream, struct error *error);

#endif

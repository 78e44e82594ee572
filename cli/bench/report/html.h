/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_BENCH_REPORT_HTML_H
#define CLI_BENCH_REPORT_HTML_H

#include "cli/bench/report/report.h"

/* One page that needs no other file. It runs gnuplot. */
int html_write(const struct report *report, FILE *stream, struct error *error);

#endif

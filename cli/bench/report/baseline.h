/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * "report --baseline": finds the points of a run that have become worse than in an earlier run, by
 * more than noise explains. docs/measure.md gives the rules.
 */
#ifndef CLI_BENCH_REPORT_BASELINE_H
#define CLI_BENCH_REPORT_BASELINE_H

#include "cli/bench/report/report.h"

/*
 * Fills in the report's findings, and each result's change. A time or a ratio of times may be @percent
 * worse than in @baseline. True if the report passes.
 */
bool baseline_compare(struct report *report, const struct report *baseline, double percent);

#endif

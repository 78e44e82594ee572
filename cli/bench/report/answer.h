/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The few sentences that open every report, on the terminal and on the page. They say whether
 * pvflush helped each workload, and first of all whether the driver's hugetlb hooks were off.
 */
#ifndef CLI_BENCH_REPORT_ANSWER_H
#define CLI_BENCH_REPORT_ANSWER_H

#include "cli/bench/report/table.h"

/* Adds a line of plain text for each step of a "pvflush collect" run, and for each workload. */
void answers_add(const struct report *report, struct strings *answers);

#endif

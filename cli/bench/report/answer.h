/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_BENCH_REPORT_ANSWER_H
#define CLI_BENCH_REPORT_ANSWER_H

#include "cli/bench/report/table.h"

/* For each workload, adds a paragraph of plain text that says whether pvflush helps it. */
void answers_add(const struct report *report, struct strings *answers);

#endif

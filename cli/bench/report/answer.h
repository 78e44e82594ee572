/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lines that open every report, on the terminal and on the page. They say what each workload
 * gains against HVO off, which most machines run, and then against HVO on. Tables that fit an
 * e-mail follow, to compare machines: kernels, VMMs, hosts or runs.
 */
#ifndef CLI_BENCH_REPORT_ANSWER_H
#define CLI_BENCH_REPORT_ANSWER_H

#include "cli/bench/report/ratio.h"
#include "cli/bench/report/table.h"

/* Adds lines of plain text. One that starts with a space belongs to the line above it. */
void answers_add(const struct report *report, struct strings *lines);
/* Adds lines of at most 72 columns, unless a name in the results is itself too long for that. */
void machine_tables_add(const struct report *report, struct strings *lines);

/* Whether no other mode that ran has more of pvflush, so that the answer speaks of @result. */
bool answer_is_about(const struct result *result);
/* Such as "pvflush" or "HVO off". */
const char *mode_in_words(const struct result *result);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Judges the steps of "pvflush collect". A test for stale reads passes only if its control, which
 * leaves the flush out, finds some. The benchmark passes only if every point has a time and the
 * driver's hugetlb hooks were on.
 */
#ifndef CLI_BENCH_COLLECT_VERDICTS_H
#define CLI_BENCH_COLLECT_VERDICTS_H

#include <jansson.h>
#include <stdbool.h>

/* Takes the JSON that a step printed, writes a summary to @text, and returns whether it passed. */
typedef bool verdict_function(const json_t *findings, FILE *text);

verdict_function verdict_on_engines, verdict_on_driver, verdict_on_host_module,
	verdict_on_benchmark;

#endif

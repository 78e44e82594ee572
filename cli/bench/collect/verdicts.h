/* SPDX-License-Identifier: GPL-2.0-only */
/* What the steps of "pvflush collect" have shown. */
#ifndef CLI_BENCH_COLLECT_VERDICTS_H
#define CLI_BENCH_COLLECT_VERDICTS_H

#include <jansson.h>
#include <stdbool.h>

/* Each takes what its step wrote, puts the gist in @text, and tells whether that is a pass. */
typedef bool verdict_function(const json_t *findings, FILE *text);

verdict_function verdict_on_engines, verdict_on_driver, verdict_on_benchmark;

#endif

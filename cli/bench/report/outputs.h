/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Where "bench", "collect" and "report" send their results: files, and the terminal.
 * Call outputs_check() before measuring, and outputs_write() at the end. A file that cannot be
 * written does not stop the others.
 */
#ifndef CLI_BENCH_REPORT_OUTPUTS_H
#define CLI_BENCH_REPORT_OUTPUTS_H

#include "cli/bench/report/report.h"
#include "shared/lib/options.h"

enum output_file {
	OUTPUT_JSON, /* of the first run; "report" does not offer it */
	OUTPUT_CSV,
	OUTPUT_HTML,
	OUTPUT_SVG,
	OUTPUT_RATIOS,
	OUTPUT_FILE_COUNT
};

struct outputs {
	const char *paths[OUTPUT_FILE_COUNT]; /* NULL if not wanted; "-" is stdout */
	bool brief; /* print the answers without the tables */
};

#define OUTPUTS_TITLE "Results (a FILE of - is stdout):"
extern const struct option_row outputs_options[];

/* @path may be NULL. */
bool output_is_stdout(const char *path);
int output_save_json(const char *path, const json_t *value, struct error *error);

/* Fails if a file cannot be written or is named twice, or if a chart is wanted without gnuplot. */
int outputs_check(const struct outputs *outputs, struct error *error);
/* Fails if one of @outputs is the same file as @path, which may be NULL. */
int outputs_refuse_overlap(const struct outputs *outputs, const char *path, struct error *error);
/*
 * Saves the unfinished @run, marked as interrupted, so that a killed benchmark leaves its results
 * so far. Pipes and devices are skipped, since a later save could not replace what they were sent.
 */
void outputs_checkpoint(const struct outputs *outputs, json_t *run);
/* Writes all of the files, and prints the report unless stdout is one of them. */
int outputs_write(const struct outputs *outputs, const struct report *report, struct error *error);
/* The same for a report of @run alone. @name stands for the run in messages. */
int outputs_write_run(const struct outputs *outputs, json_t *run, const char *name,
		      struct error *error);

#endif

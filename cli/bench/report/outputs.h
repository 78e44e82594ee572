/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that "bench" and "report" can write. */
#ifndef CLI_BENCH_REPORT_OUTPUTS_H
#define CLI_BENCH_REPORT_OUTPUTS_H

#include "cli/bench/report/report.h"
#include "shared/lib/options.h"

/* Paths, or NULL. "-" is stdout. */
struct outputs {
	const char *json; /* of the first run; only "bench" sets it */
	const char *csv;
	const char *html;
	bool brief; /* print the answers without the tables */
};

#define OUTPUTS_TITLE "Results (a FILE of - is stdout):"
extern const struct option_row outputs_options[];

/* @path may be NULL. */
bool output_is_stdout(const char *path);
int output_save_json(const char *path, const json_t *value, struct error *error);

int outputs_check(const struct outputs *outputs, struct error *error);
/* Fails if one of them is also @path, another output, which may be NULL. */
int outputs_keep_clear(const struct outputs *outputs, const char *path, struct error *error);
/*
 * Saves @run so far in those files that a later save can replace. That is all that a killed run
 * leaves, so it is marked as incomplete.
 */
void outputs_checkpoint(const struct outputs *outputs, json_t *run);
/* Writes all of the files, and prints the report unless stdout is one of them. */
int outputs_write(const struct outputs *outputs, const struct report *report, struct error *error);

#endif

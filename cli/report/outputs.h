/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that "bench" and "report" can write. */
#ifndef CLI_REPORT_OUTPUTS_H
#define CLI_REPORT_OUTPUTS_H

#include "cli/report/report.h"
#include "shared/lib/options.h"

/* Paths, or NULL. "-" is stdout. */
struct outputs {
	const char *json; /* of the first run; only "bench" sets it */
	const char *csv;
	const char *html;
};

#define OUTPUTS_TITLE "Results (a FILE of - is stdout):"
extern const struct option_row outputs_options[];

int outputs_check(const struct outputs *outputs, struct error *error);
/* Saves the JSON so far, where a later save can replace it. */
int outputs_checkpoint(const struct outputs *outputs, const json_t *run, struct error *error);
/* Writes all of the files, and prints the tables unless stdout is one of them. */
int outputs_write(const struct outputs *outputs, const struct report *report, struct error *error);
bool outputs_use_stdout(const struct outputs *outputs);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The files that "bench" and "report" can write. Functions return an exit status. */
#ifndef CLI_REPORT_OUTPUTS_H
#define CLI_REPORT_OUTPUTS_H

#include <argp.h>

#include "cli/report/report.h"

/* Paths, or NULL. "-" is stdout. */
struct outputs {
	const char *json; /* of the first run; only "bench" sets it */
	const char *csv;
	const char *html;
};

/* --csv and --html, as an argp child whose input is a struct outputs. */
extern const struct argp outputs_options;

int outputs_check(const struct outputs *outputs);
/* Saves the JSON so far, where a later save can replace it. */
int outputs_checkpoint(const struct outputs *outputs, const json_t *run);
/* Writes all of the files, and prints the tables unless stdout is one of them. */
int outputs_write(const struct outputs *outputs, const struct report *report);
bool outputs_use_stdout(const struct outputs *outputs);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The ways to show a report. Text from a result stays text in each. */
#ifndef CLI_REPORT_FORMATS_H
#define CLI_REPORT_FORMATS_H

#include <stdio.h>

#include "cli/report/report.h"

int report_write_text(const struct report *report, FILE *stream);
int report_write_csv(const struct report *report, FILE *stream, struct error *error);
/* One page that needs no other file. It runs gnuplot. */
int report_write_html(const struct report *report, FILE *stream, struct error *error);

/* With '?' for each character that a terminal would act on. */
void print_for_terminal(const char *text, FILE *stream);

#endif

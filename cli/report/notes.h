/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_REPORT_NOTES_H
#define CLI_REPORT_NOTES_H

#include "cli/report/report.h"
#include "shared/lib/strings.h"

/* How to read any table. */
extern const char notes_legend[];

/* Adds what a reader must know about @result, unless @notes says it already. */
void notes_add(struct strings *notes, const struct result *result);

#endif

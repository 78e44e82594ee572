/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_REPORT_BASELINE_H
#define CLI_REPORT_BASELINE_H

#include <stdio.h>

#include "cli/report/report.h"

/*
 * Prints each point that is more than @percent slower than in @baseline, or cannot be compared.
 * Fails with STATUS_FOUND_FAULT if any is slower or has failed, or if none could be compared.
 */
int baseline_compare(const struct report *report, const struct report *baseline, double percent,
		     FILE *stream, struct error *error);

#endif

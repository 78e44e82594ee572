/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts the result of findings_of_kernel() into words, and judges it. These functions read only that
 * JSON, so text, verdict and --json always agree.
 */
#ifndef CLI_CHECK_TEXT_H
#define CLI_CHECK_TEXT_H

#include "cli/check/kernel.h"

/* A line of the report: @label in a column of its own, and then a text as for printf(). */
#define LABEL			      "  %-22s"
#define print_row(label, format, ...) printf(LABEL format "\n", label, ##__VA_ARGS__)

/* Prints a warning on stderr if HVO is on in a faulty kernel. */
void findings_warn_of_broken_hvo(const json_t *kernel);
void findings_print_kernel(const json_t *kernel);
void findings_print_host_module(const json_t *kernel);

/*
 * Fails if a feature that was asked for is off, or if the driver has no work. Where HVO is on or was asked
 * for, its hooks must be on. Elsewhere the hypercall or zero_once is enough.
 */
int findings_judge_driver(const json_t *kernel, struct error *error);
/* For a driver that has passed findings_judge_driver(). */
void findings_print_summary(const json_t *kernel);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Puts the result of findings_of_kernel() into words, and judges it. These functions read only that
 * JSON, so text, verdict and --json always agree.
 */
#ifndef CLI_CHECK_TEXT_H
#define CLI_CHECK_TEXT_H

#include "cli/check/kernel.h"

/* The format of the label that begins each line of the report. */
#define LABEL "  %-22s"

/* Prints a warning on stderr if HVO is on in a faulty kernel. */
void findings_warn_of_broken_hvo(const json_t *kernel);
void findings_print_kernel(const json_t *kernel);
/* Fails unless HVO and its hooks are on, or the hypercall is on and nobody asked for HVO. */
int findings_judge_driver(const json_t *kernel, struct error *error);

#endif

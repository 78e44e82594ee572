/* SPDX-License-Identifier: GPL-2.0-only */
/* Runs a plan's series once, and appends to @results.  */
#ifndef CLI_BENCH_MEASURE_H
#define CLI_BENCH_MEASURE_H

#include <jansson.h>

#include "cli/bench/plan.h"

/* In a guest of its own. @title starts the progress lines. */
int measure_in_guest(const struct plan *plan, struct machine machine, const char *title,
		     json_t *results, struct error *error);
/* On the machine that we are running on. */
int measure_here(const struct plan *plan, json_t *results, struct error *error);

#endif

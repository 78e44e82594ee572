/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef CLI_BENCH_BENCH_H
#define CLI_BENCH_BENCH_H

#include "cli/bench/plan.h"
#include "cli/report/outputs.h"

/*
 * Measures a completed plan, and shows and saves the results. A point that fails does not stop the
 * rest. Returns the first exit status that was not zero.
 */
int bench_run(const struct plan *plan, const struct outputs *outputs);

#endif

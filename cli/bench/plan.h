/* SPDX-License-Identifier: GPL-2.0-only */
/* What one "pvflush bench" is to measure. */
#ifndef CLI_BENCH_PLAN_H
#define CLI_BENCH_PLAN_H

#include "cli/lab/lab.h"
#include "cli/vm/machine.h"
#include "shared/protocol/catalogue.h"

#define PLAN_MAX_LIST 64

/* Ends each refusal to turn HVO on. */
#define WITHOUT_HVO \
	"Without HVO, bench can run --mode off, and the workloads fault, broadcast, broadcast_busy and flush"

/* Counts, or places in a table of choices. None is there twice. */
struct numbers {
	uint32_t items[PLAN_MAX_LIST];
	size_t count;
};

struct bench_plan {
	/* As given. */
	struct strings kernels;
	struct numbers vmms, engines, cpus;
	struct numbers workloads, modes, pages, held;
	uint32_t repeat; /* or 0, and then each experiment has the budget */
	double budget, overtime; /* as in guest/bench/rounds.h */
	bool here;
	struct strings command; /* the user's, or empty */
	const char *setup, *teardown;
	struct machine machine;
	struct lab_options lab;

	/* A guest for each combination of kernel, VMM, engine and vCPUs. Each runs every experiment. */
	struct machine *boots;
	size_t boot_count;
	struct experiment *experiments;
	size_t experiment_count;
};

extern const struct option_row plan_options[];

/* Before the options are read, and after: the latter refuses what cannot run. */
void plan_init(struct bench_plan *plan);
int plan_complete(struct bench_plan *plan, struct error *error);
bool plan_needs_hvo(const struct bench_plan *plan);
void plan_free(struct bench_plan *plan);

#endif

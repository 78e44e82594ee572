/* SPDX-License-Identifier: GPL-2.0-only */
/* What one "pvflush bench" is to measure. */
#ifndef CLI_BENCH_PLAN_H
#define CLI_BENCH_PLAN_H

#include "cli/machine.h"
#include "shared/abi/catalogue.h"

/* The most entries in any list. */
#define PLAN_MAX_LIST 64

struct numbers {
	uint32_t items[PLAN_MAX_LIST];
	size_t count;
};

/* One workload at one size. All of a plan's series run in every boot. */
struct series {
	const struct workload *workload;
	uint32_t pages;
	uint32_t held;
	unsigned int modes;
};

struct plan {
	/* A guest is booted for each combination of these four. */
	struct strings kernels;
	struct strings vmms;
	struct strings engines;
	struct numbers cpus;

	struct strings workloads;
	struct numbers pages;
	struct numbers held;
	unsigned int modes;
	uint32_t repeat;
	bool here;
	struct machine machine;

	struct series *series;
	size_t series_count;
};

/* Fills in the defaults and the series, and refuses what cannot run. Returns an exit status. */
int plan_complete(struct plan *plan);
uint64_t plan_memory_needed(const struct plan *plan, uint32_t cpus);
void plan_free(struct plan *plan);

#endif

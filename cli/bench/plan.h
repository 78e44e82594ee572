/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * What one "pvflush bench" is to measure: its options, and the guests and experiments that follow
 * from them. Call plan_init(), parse plan_options into the plan, and call plan_complete(), which
 * refuses what cannot run. Nothing here boots a guest.
 */
#ifndef CLI_BENCH_PLAN_H
#define CLI_BENCH_PLAN_H

#include "cli/lab/lab.h"
#include "cli/vm/machine.h"
#include "shared/protocol/catalogue.h"

#define PLAN_MAX_LIST 64

/* Ends each refusal to turn HVO on. */
#define WITHOUT_HVO \
	"Without HVO, bench can run --mode off, and the workloads fault, broadcast, broadcast_busy and flush"

/* The values of a list option, without repeats: numbers, or indexes into its table of choices. */
struct numbers {
	uint32_t items[PLAN_MAX_LIST];
	size_t count;
};

struct bench_plan {
	/* The options. plan_complete() fills in the defaults. */
	struct strings kernels, phases;
	struct numbers vmms, engines, cpus;
	struct numbers workloads, modes, pages, held;
	uint32_t repeat; /* or 0, to let the budget end each experiment */
	uint32_t boots; /* of each guest */
	double budget, overtime; /* as in guest/bench/rounds.h */
	bool here;
	struct strings command; /* the user's, or empty */
	const char *setup, *teardown;
	struct machine machine;
	struct lab_options lab;

	/*
	 * One guest for each combination of kernel, VMM, engine and vCPUs, of which the vCPUs change
	 * fastest. Each boot of a guest runs every experiment.
	 */
	struct machine *guests;
	size_t guest_count;
	struct experiment *experiments;
	size_t experiment_count;
};

extern const struct option_row plan_options[];

void plan_init(struct bench_plan *plan);
int plan_complete(struct bench_plan *plan, struct error *error);
/*
 * The index of the guest for each boot, from 0 to @boots times @guest_count. Guests with the same
 * vCPUs boot next to each other, in an order that is reversed in every other pass, so that a drift
 * in the host's speed favours none.
 */
size_t plan_guest_of_boot(const struct bench_plan *plan, size_t boot);
/* Whether any experiment turns HVO on. */
bool plan_needs_hvo(const struct bench_plan *plan);
void plan_free(struct bench_plan *plan);

#endif

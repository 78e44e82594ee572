/* SPDX-License-Identifier: GPL-2.0-only */
/* The rounds of one experiment: in which order the modes run, and when there have been enough. */
#ifndef GUEST_BENCH_ROUNDS_H
#define GUEST_BENCH_ROUNDS_H

#include "shared/protocol/catalogue.h"

struct rounds {
	uint32_t wanted; /* or 0, to go on until the intervals are tight */
	double budget; /* which they may take this many seconds to become */
	double overtime; /* the seconds beyond that, for as long as the gate could miss a doubled time */

	double deadline;
	struct point_times {
		double seconds[ROUNDS_MAX_UNASKED];
		uint32_t count;
	} times[MODE_COUNT][WORKLOAD_MAX_PHASES];
};

/* Forgets the experiment before, and starts the budget. */
void rounds_begin(struct rounds *rounds, double now);
/* @phase is its place in the workload's list. */
void rounds_note(struct rounds *rounds, enum mode mode, size_t phase, double seconds);
/* Whether another is due after @done of them, for the @modes that have not failed. */
bool rounds_go_on(const struct rounds *rounds, uint32_t done, unsigned int modes, double now);

void rounds_shuffle(enum mode order[MODE_COUNT]);

#endif

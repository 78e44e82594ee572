/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides in which order the modes of an experiment run, and when it has had enough rounds. A round
 * runs each mode once. Call rounds_begin(), rounds_note() for each time that is measured, and
 * rounds_go_on() after each round.
 */
#ifndef GUEST_BENCH_ROUNDS_H
#define GUEST_BENCH_ROUNDS_H

#include "shared/protocol/catalogue.h"

struct rounds {
	uint32_t wanted; /* --repeat; or 0, to go on until the intervals are tight */
	double budget; /* the seconds that the intervals have to become tight */
	double overtime; /* further seconds, while a time is too noisy for a baseline */

	double deadline;
	struct point_times {
		double seconds[ROUNDS_MAX_UNASKED];
		uint32_t count;
	} times[MODE_COUNT][WORKLOAD_MAX_PHASES];
};

/* Forgets the previous experiment's times, and starts the budget. */
void rounds_begin(struct rounds *rounds, double now);
/* @phase is an index into the workload's phases. */
void rounds_note(struct rounds *rounds, enum mode mode, size_t phase, double seconds);
/* Whether another round is due after @done rounds. @modes are those that have not failed. */
bool rounds_go_on(const struct rounds *rounds, uint32_t done, unsigned int modes, double now);

void rounds_shuffle(enum mode order[MODE_COUNT]);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The lines on stderr that say how far a benchmark has got, and about how long it has left. Fill in
 * the first members, then call progress_begin_boot() for each guest, and progress_show() for each
 * event of its workload.
 */
#ifndef CLI_BENCH_PROGRESS_H
#define CLI_BENCH_PROGRESS_H

#include "shared/protocol/catalogue.h"

struct progress {
	size_t boot_count; /* of the whole run */
	size_t experiment_count; /* of each boot */
	uint32_t rounds; /* or 0 if @budget ends each experiment */
	double budget;

	const char *title; /* starts each line */
	size_t boots_begun;
	double run_start, boot_start, experiment_start;
	bool has_shown_round;
	size_t experiment;
	int round;
};

/* @now is from clock_seconds(). @title must last until the boot has ended. */
void progress_begin_boot(struct progress *progress, const char *title, double now);
void progress_show(struct progress *progress, const struct workload *workload, size_t experiment,
		   int round, double now);
/* An estimate, or 0 if there is none yet. */
double progress_seconds_left(const struct progress *progress, double now);

#endif

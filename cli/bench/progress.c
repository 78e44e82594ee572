// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/progress.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "shared/lib/error.h"
#include "shared/lib/interval.h"

/* Without --repeat, this many rounds are shown, and after that one in this many. */
#define EVERY_ROUND_SHOWN 10
/* A shorter time left is not worth saying. */
#define LONG_SECONDS 15

/* The experiments that are still to come are taken to last as long as the current one. */
static double seconds_left_in_boot(const struct progress *progress, double now)
{
	double round_seconds = (now - progress->experiment_start) / progress->round;
	double in_budget = fmin(floor(progress->budget / round_seconds), ROUNDS_MAX_UNASKED);
	double rounds = progress->rounds ?: fmax(in_budget, INTERVAL_MIN_ROUNDS);
	size_t later = progress->experiment_count - progress->experiment - 1;

	return round_seconds *
	       (fmax(rounds - progress->round, 0) + 1 + (double)later * (rounds + 1));
}

double progress_seconds_left(const struct progress *progress, double now)
{
	size_t boots_done = progress->boots_begun - 1;
	double spent = now - progress->boot_start, left, each_boot;

	if (!boots_done && progress->round <= 0)
		return 0;
	each_boot = (progress->boot_start - progress->run_start) / (double)MAX(boots_done, 1);
	left = progress->round > 0 ? seconds_left_in_boot(progress, now) :
				     fmax(each_boot - spent, 0);
	if (!boots_done)
		each_boot = spent + left;
	return left + each_boot * (double)(progress->boot_count - progress->boots_begun);
}

void progress_begin_boot(struct progress *progress, const char *title, double now)
{
	if (!progress->boots_begun++)
		progress->run_start = now;
	progress->title = title;
	progress->boot_start = now;
	progress->has_shown_round = false;
	progress->round = 0;
}

static void show_round(const struct progress *progress, const struct workload *workload, double now)
{
	double seconds = progress_seconds_left(progress, now);
	char round[48] = "warm-up", left[48] = "";

	if (progress->round && progress->rounds)
		snprintf(round, sizeof(round), "round %d of %u", progress->round, progress->rounds);
	else if (progress->round)
		snprintf(round, sizeof(round), "round %d", progress->round);
	if (seconds >= 90)
		snprintf(left, sizeof(left), "; about %.0f min left", seconds / 60);
	else if (seconds >= LONG_SECONDS)
		snprintf(left, sizeof(left), "; about %.0f s left", 5 * ceil(seconds / 5));
	notice("%s: %s, %s%s", progress->title, workload->name, round, left);
}

void progress_show(struct progress *progress, const struct workload *workload, size_t experiment,
		   int round, double now)
{
	experiment = MIN(experiment, progress->experiment_count - 1);
	if (!progress->has_shown_round || experiment != progress->experiment)
		progress->experiment_start = now;
	else if (round == progress->round)
		return;

	progress->has_shown_round = true;
	progress->experiment = experiment;
	progress->round = round;
	if (progress->rounds || round <= EVERY_ROUND_SHOWN || !(round % EVERY_ROUND_SHOWN))
		show_round(progress, workload, now);
}

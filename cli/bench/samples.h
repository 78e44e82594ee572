/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Turns the events that pvflush-workload prints into results. For each boot, pass the output to
 * samples_take() and fill in how the boot ended. Then call samples_summarise() for each experiment.
 * A point is one phase of an experiment in one mode, and gives one result over all of a guest's
 * boots.
 *
 * The guest is not trusted: a bad line costs only itself, and cannot change what the host has set.
 */
#ifndef CLI_BENCH_SAMPLES_H
#define CLI_BENCH_SAMPLES_H

#include <jansson.h>

#include "cli/bench/progress.h"

#define EVENT_MAX_LINE 4096

struct samples {
	struct progress *progress;
	json_t *setting; /* the members that every result starts with */
	json_t *command; /* further members, for the results of the user's command */
	/* The error of a point that lacks rounds. With NULL, such a point keeps those it has. */
	const char *failure;
	bool timed_out;
	uint32_t rounds; /* or 0 if the guest decides */

	json_t *machine; /* the event "machine", or NULL */
	json_t *trials; /* an array of the other events */
	bool garbled, warned_of_hooks;

	size_t line_length;
	char line[EVENT_MAX_LINE];
};

/* Takes any piece of the workload's output. It fits struct job's take_output. */
void samples_take(void *samples, const char *data, size_t size);
/*
 * Appends a result for each phase and mode of the experiment at @index, with the rounds of all
 * @boots in their order. Returns how many failed.
 */
size_t samples_summarise(const struct samples *boots, size_t boot_count,
			 const struct experiment *experiment, size_t index, json_t *results);
void samples_free(struct samples *samples);

#endif

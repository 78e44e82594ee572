/* SPDX-License-Identifier: GPL-2.0-only */
/* From the lines that pvflush-workload prints in one boot to results. The guest is not trusted. */
#ifndef CLI_BENCH_SAMPLES_H
#define CLI_BENCH_SAMPLES_H

#include <jansson.h>

#include "shared/protocol/catalogue.h"

#define EVENT_MAX_LINE 4096

struct samples {
	const char *title; /* for the progress lines */
	uint32_t rounds; /* or 0 if the guest decides */
	json_t *setting; /* what every result starts from */
	json_t *command; /* what the results of the user's command have besides */
	/* Why a point may lack rounds; with NULL the run was interrupted, and it keeps what it has. */
	const char *failure;
	bool timed_out;

	json_t *machine; /* that event, or NULL */
	json_t *trials; /* an array of the other events */
	bool garbled;

	size_t line_length;
	char line[EVENT_MAX_LINE];
	const struct workload *workload_shown;
	int round_shown;
	bool warned_of_hooks;
};

/* A job's take_output. */
void samples_take(void *samples, const char *data, size_t size);
/* Appends a result for each phase and mode of the experiment at @index. Returns how many failed. */
size_t samples_summarise(const struct samples *samples, const struct experiment *experiment,
			 size_t index, json_t *results);
void samples_free(struct samples *samples);

#endif

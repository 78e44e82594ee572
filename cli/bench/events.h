/* SPDX-License-Identifier: GPL-2.0-only */
/* Collects the lines that pvflush-workload prints during one boot. The guest is not trusted. */
#ifndef CLI_BENCH_EVENTS_H
#define CLI_BENCH_EVENTS_H

#include <jansson.h>
#include <stdbool.h>

#define EVENT_MAX_LINE 4096

struct events {
	const char *title; /* for the progress lines */
	unsigned int rounds;
	json_t *machine; /* or NULL */
	json_t *trials; /* samples and failures */
	bool garbled;

	size_t line_length;
	char line[EVENT_MAX_LINE];
	char progress[128];
};

void events_init(struct events *events, const char *title, unsigned int rounds);
/* A job's take_output. */
void events_take(void *events, const char *data, size_t size);
void events_free(struct events *events);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/events.h"

#include <string.h>

#include "shared/lib/error.h"
#include "shared/abi/catalogue.h"

/* Ten times what every workload gives in all modes over the most rounds. */
#define MAX_EVENTS 2000000

void events_init(struct events *events, const char *title, unsigned int rounds)
{
	*events = (struct events){ .title = title, .rounds = rounds, .trials = json_array() };
}

void events_free(struct events *events)
{
	json_decref(events->machine);
	json_decref(events->trials);
}

static void show_progress(struct events *events, const struct workload *workload, int round)
{
	char progress[sizeof(events->progress)];

	if (round)
		snprintf(progress, sizeof(progress), "%s, round %d of %u", workload->name, round,
			 events->rounds);
	else
		snprintf(progress, sizeof(progress), "%s, warm-up", workload->name);

	if (strcmp(progress, events->progress) != 0)
		notice("%s: %s", events->title, progress);
	memcpy(events->progress, progress, sizeof(progress));
}

static bool take_event(struct events *events, json_t *event)
{
	const char *kind, *name;
	int round;

	if (json_unpack(event, "{s:s}", "event", &kind))
		return false;

	if (!strcmp(kind, "machine") && !events->machine) {
		events->machine = json_incref(event);
		return true;
	}

	if (json_unpack(event, "{s:s, s:i}", "workload", &name, "round", &round) ||
	    !workload_find(name) || json_array_size(events->trials) >= MAX_EVENTS)
		return false;
	show_progress(events, workload_find(name), round);
	return !json_array_append(events->trials, event);
}

void events_take(void *context, const char *data, size_t size)
{
	struct events *events = context;

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n') {
			json_t *event = json_loadb(events->line, events->line_length, 0, NULL);

			events->garbled |= !take_event(events, event);
			events->line_length = 0;
			json_decref(event);
		} else if (events->line_length < sizeof(events->line)) {
			events->line[events->line_length++] = data[i];
		}
	}
}

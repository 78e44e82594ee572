// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/samples.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/clock.h"
#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/* Ten times what every workload gives in all modes over the most rounds. */
#define MAX_EVENTS 2000000

static void show_progress(struct samples *samples, const struct workload *workload, int round)
{
	if (workload == samples->workload_shown && round == samples->round_shown)
		return;

	samples->workload_shown = workload;
	samples->round_shown = round;
	if (round)
		notice("%s: %s, round %d of %u", samples->title, workload->name, round,
		       samples->rounds);
	else
		notice("%s: %s, warm-up", samples->title, workload->name);
}

static bool has_text(const json_t *event, const char *key, const char *text)
{
	return !strcmp(json_string_value(json_object_get(event, key)) ?: "", text);
}

static bool take_event(struct samples *samples, json_t *event)
{
	const char *name;
	int round;

	if (has_text(event, "event", "machine") && !samples->machine) {
		samples->machine = json_incref(event);
		return true;
	}
	if (json_unpack(event, "{s:s, s:i}", "workload", &name, "round", &round) ||
	    !workload_find(name) || json_array_size(samples->trials) >= MAX_EVENTS)
		return false;
	show_progress(samples, workload_find(name), round);
	samples->trials = samples->trials ?: json_array();
	return !json_array_append(samples->trials, event);
}

void samples_take(void *context, const char *data, size_t size)
{
	struct samples *samples = context;

	for (size_t i = 0; i < size; i++) {
		if (data[i] == '\n') {
			json_t *event = json_loadb(samples->line, samples->line_length, 0, NULL);

			samples->garbled |= !take_event(samples, event);
			samples->line_length = 0;
			json_decref(event);
		} else if (samples->line_length < sizeof(samples->line)) {
			samples->line[samples->line_length++] = data[i];
		}
	}
}

/* Adds the point's samples, but for the warm-up, to @rounds. Returns why it failed, or NULL. */
static const char *gather(const json_t *trials, size_t series, const char *phase, const char *mode,
			  json_t *rounds, json_t *result)
{
	const char *failure = NULL;
	json_t *event;
	size_t i;

	json_array_foreach(trials, i, event) {
		json_t *seconds = json_object_get(event, "seconds");

		if (json_integer_value(json_object_get(event, "series")) != (json_int_t)series ||
		    !has_text(event, "mode", mode))
			continue;

		if (has_text(event, "event", "failure"))
			failure = json_string_value(json_object_get(event, "error")) ?: "unknown";
		else if (has_text(event, "event", "hooks"))
			json_object_set(result, "hvo_hooks", json_object_get(event, "state"));
		else if (!has_text(event, "phase", phase))
			continue;
		else if (json_number_value(seconds) <= 0)
			failure = "the guest could not time it";
		else if (!json_integer_value(json_object_get(event, "round")))
			json_object_set(result, "warm_up_seconds", seconds);
		else if (!json_array_append(rounds, event))
			json_array_append(json_object_get(result, "samples"), seconds);
	}
	return failure;
}

/* The median; but a rate gets the harmonic mean, which is the rate of all the work together. */
static json_t *average(const json_t *rounds, const char *key, bool whole)
{
	double *values = checked(calloc(json_array_size(rounds), sizeof(*values)));
	double reciprocals = 0, middle;
	const json_t *sample;
	size_t count = 0, i;

	json_array_foreach(rounds, i, sample) {
		if (json_is_number(json_object_get(sample, key))) {
			values[count] = json_number_value(json_object_get(sample, key));
			reciprocals += 1 / values[count++];
		}
	}
	qsort(values, count, sizeof(*values), compare_doubles);
	middle = values[(count - 1) / 2] / 2 + values[count / 2] / 2;
	free(values);

	if (!fnmatch("*_per_*second", key, 0))
		return json_real((double)count / reciprocals);
	return whole ? json_integer(llround(middle)) : json_real(middle);
}

static void add_figures(json_t *result, const json_t *rounds)
{
	json_t *first = json_array_get(rounds, 0);
	const json_t *value;
	const char *key;

	json_object_set(result, "pages", json_object_get(first, "pages"));

	/* A figure may fill an empty member or add one, but not change what the host has set. */
	json_object_foreach(first, key, value)
		if (json_is_number(value) && fnmatch("@(series|round)", key, FNM_EXTMATCH) &&
		    json_is_null(json_object_get(result, key) ?: json_null()))
			json_object_set_new(result, key,
					    average(rounds, key, json_is_integer(value)));
}

/* True if the point failed. It then has no median, but keeps the times of the rounds before. */
static bool add_point(const struct samples *samples, const struct series *series, size_t index,
		      const char *phase, const char *mode, json_t *results)
{
	json_t *result = json_deep_copy(samples->setting), *rounds = json_array();
	const char *failure;

	json_object_update_new(result, json_pack("{s:s, s:s, s:s, s:I, s:I, s:n, s:[], s:n, s:n}",
						 "workload", series->workload->name, "phase", phase,
						 "mode", mode, "pages", (json_int_t)series->pages,
						 "held", (json_int_t)series->held, "seconds",
						 "samples", "ipis", "hypercalls"));
	failure = gather(samples->trials, index, phase, mode, rounds, result);
	if (!failure && json_array_size(rounds) < samples->rounds)
		failure = samples->failure;

	if (failure)
		json_object_set_new(result, "error", json_string(failure));
	else if (json_array_size(rounds))
		add_figures(result, rounds);
	if (failure || json_array_size(rounds))
		json_array_append(results, result);

	json_decref(rounds);
	json_decref(result);
	return failure;
}

size_t samples_summarise(const struct samples *samples, const struct series *series, size_t index,
			 json_t *results)
{
	size_t failed = 0;

	for (const char *const *phase = series->workload->phases; *phase; phase++)
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			if (series->modes & MODE_BIT(mode))
				failed += add_point(samples, series, index, *phase,
						    mode_names[mode], results);
	return failed;
}

void samples_free(struct samples *samples)
{
	json_decref(samples->setting);
	json_decref(samples->machine);
	json_decref(samples->trials);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/samples.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench/report/report.h"
#include "shared/lib/clock.h"
#include "shared/lib/error.h"
#include "shared/lib/interval.h"
#include "shared/lib/strings.h"

/* Ten times what every workload gives in all modes over the most rounds. */
#define MAX_EVENTS 2000000

/* One phase of an experiment in one mode, and what its boots have given so far. */
struct point {
	size_t experiment;
	const char *phase, *mode;
	json_t *rounds; /* its events "sample", but for the warm-up */
	json_t *result;
};

static size_t experiment_of(const json_t *event)
{
	return (size_t)number_of(event, "experiment");
}

/* The answer says this too, but it comes last, and is not printed if stdout takes a file. */
static void warn_of_hooks(struct samples *samples, const json_t *event)
{
	if (samples->warned_of_hooks || !text_is(event, "event", "hooks") ||
	    text_is(event, "state", "on"))
		return;
	samples->warned_of_hooks = true;
	notice("%s: the driver's hugetlb hooks are off, so nothing is batched",
	       samples->progress->title);
}

/* Says so once in a run, however many experiments and guests have the same pair of modes. */
static void tell_of_same_modes(const struct samples *samples, json_t *event)
{
	static struct strings told;
	const char *same;

	if (json_unpack(event, "{s:s}", "same_modes", &same) || mode_find(same) == MODE_COUNT ||
	    strings_contain(&told, same))
		return;
	strings_add(&told, same);
	notice("%s: with no hypercall in use, the mode %s would repeat %s, and is left out",
	       samples->progress->title, same, mode_batches(mode_find(same)) ? "pv" : "stock");
}

static bool take_event(struct samples *samples, json_t *event)
{
	const char *name;
	int round;

	if (text_is(event, "event", "machine") && !samples->machine) {
		samples->machine = json_incref(event);
		return true;
	}
	if (json_unpack(event, "{s:s, s:i}", "workload", &name, "round", &round) ||
	    !workload_find(name) || json_array_size(samples->trials) >= MAX_EVENTS)
		return false;
	progress_show(samples->progress, workload_find(name), experiment_of(event), round,
		      clock_seconds());
	warn_of_hooks(samples, event);
	tell_of_same_modes(samples, event);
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

/* The experiment's first event whose @key is @text, or NULL. */
static const json_t *find_event(const struct samples *samples, size_t experiment, const char *key,
				const char *text)
{
	const json_t *event;
	size_t i;

	json_array_foreach(samples->trials, i, event)
		if (experiment_of(event) == experiment && text_is(event, key, text))
			return event;
	return NULL;
}

/* A point counts as batched only if the hooks were on in all of its rounds. */
static void note_hooks(json_t *result, const json_t *event)
{
	if (!hooks_off_state(result))
		json_object_set(result, "hvo_hooks", json_object_get(event, "state"));
}

static void copy_member(json_t *result, const json_t *event, const char *key, json_type type)
{
	json_t *value = json_object_get(event, key);

	if (value && json_typeof(value) == type)
		json_object_set(result, key, value);
}

static bool lacks_rounds(const struct samples *samples, size_t experiment, size_t count)
{
	/* How many rounds the experiment had; 0 if it did not come to its end. */
	size_t at_end = (size_t)number_of(find_event(samples, experiment, "event", "end"), "round");

	/* A workload leaves out the phases that its kernel does not have. */
	if (at_end && !count && !samples->garbled)
		return false;
	if (samples->rounds)
		return count < samples->rounds;
	if (at_end)
		return count < at_end;
	/* Without --repeat, a time-out only ends the rounds early. Any other early end is a failure. */
	return !samples->timed_out || !count;
}

/* Adds the events of one boot to @point. Returns why the point failed in that boot, or NULL. */
static const char *add_boot(const struct samples *samples, struct point point)
{
	size_t earlier = json_array_size(point.rounds);
	const char *failure = NULL;
	json_t *event;
	size_t i;

	json_array_foreach(samples->trials, i, event) {
		json_t *seconds = json_object_get(event, "seconds");

		if (experiment_of(event) != point.experiment || !text_is(event, "mode", point.mode))
			continue;

		copy_member(point.result, event, "same_modes", JSON_STRING);
		copy_member(point.result, event, "huge_bytes", JSON_INTEGER);
		copy_member(point.result, event, "hvo_saved_bytes", JSON_INTEGER);
		copy_member(point.result, event, "command_status", JSON_INTEGER);
		if (text_is(event, "event", "failure"))
			failure = json_string_value(json_object_get(event, "error")) ?: "unknown";
		else if (text_is(event, "event", "hooks"))
			note_hooks(point.result, event);
		else if (!text_is(event, "phase", point.phase))
			continue;
		else if (json_number_value(seconds) <= 0)
			failure = "the guest could not time it";
		else if (!number_of(event, "round"))
			json_object_set(point.result, "warm_up_seconds", seconds);
		else
			json_array_append(point.rounds, event);
	}
	if (!failure &&
	    lacks_rounds(samples, point.experiment, json_array_size(point.rounds) - earlier))
		return samples->failure;
	return failure;
}

/* The number under @key in each of @rounds that has one. The caller frees the values. */
static struct series series_of(const json_t *rounds, const char *key)
{
	struct series series = series_with_room(json_array_size(rounds));
	const json_t *sample;
	size_t i;

	json_array_foreach(rounds, i, sample)
		if (json_is_number(json_object_get(sample, key)))
			series.values[series.count++] =
				json_number_value(json_object_get(sample, key));
	return series;
}

/*
 * The median of @key over the rounds. A rate gets the harmonic mean, which is the rate of all
 * rounds together.
 */
static json_t *average(const json_t *rounds, const char *key, bool whole)
{
	struct series series = series_of(rounds, key);
	double median = median_of(series.values, series.count), reciprocals = 0;

	for (size_t i = 0; i < series.count; i++)
		reciprocals += 1 / series.values[i];
	free(series.values);

	if (!fnmatch("*_per_*second", key, 0))
		return json_real((double)series.count / reciprocals);
	return whole ? json_integer(llround(median)) : json_real(median);
}

static void add_figures(json_t *result, const json_t *rounds)
{
	json_t *first = json_array_get(rounds, 0);
	const json_t *value;
	const char *key;

	json_object_set(result, "pages", json_object_get(first, "pages"));

	/* A figure may fill an empty member or add one, but not change what the host has set. */
	json_object_foreach(first, key, value)
		if (json_is_number(value) &&
		    fnmatch("@(experiment|round|ci_low|ci_high)", key, FNM_EXTMATCH) &&
		    json_is_null(json_object_get(result, key) ?: json_null()))
			json_object_set_new(result, key,
					    average(rounds, key, json_is_integer(value)));
}

/* Adds the array @name to @result, with each round's value of @key. */
static void add_samples(json_t *result, const char *name, const json_t *rounds, const char *key)
{
	json_t *values = json_array();
	const json_t *sample;
	size_t i;

	json_array_foreach(rounds, i, sample)
		if (json_is_number(json_object_get(sample, key)))
			json_array_append(values, json_object_get(sample, key));
	json_object_set_new(result, name, values);
}

static void add_interval(json_t *result, const json_t *rounds)
{
	struct series seconds = series_of(rounds, "seconds");
	struct interval interval = interval_of(seconds.values, seconds.count);
	bool known = interval_is_known(interval) && !json_object_get(result, "error");

	json_object_set_new(result, "ci_low", known ? json_real(interval.low) : json_null());
	json_object_set_new(result, "ci_high", known ? json_real(interval.high) : json_null());
	free(seconds.values);
}

/*
 * Returns true if the point failed, in any boot. A failed point has no median, but keeps the times
 * of its earlier rounds.
 */
static bool add_point(const struct samples *boots, size_t boot_count,
		      const struct experiment *experiment, size_t index, const char *phase,
		      const char *mode, json_t *results)
{
	json_t *result = json_deep_copy(boots->setting), *rounds = json_array();
	json_t *boot_samples = json_array();
	const char *failure = NULL;

	json_object_update_new(result,
			       json_pack("{s:s, s:s, s:s, s:I, s:I, s:n, s:[], s:n, s:n}",
					 "workload", experiment->workload->name, "phase", phase,
					 "mode", mode, "pages", (json_int_t)experiment->pages,
					 "held", (json_int_t)experiment->held, "seconds", "samples",
					 "ipis", "hypercalls"));
	if (!strcmp(experiment->workload->name, "command"))
		json_object_update(result, boots->command);
	for (size_t boot = 0; boot < boot_count && !failure; boot++) {
		failure = add_boot(&boots[boot],
				   (struct point){ index, phase, mode, rounds, result });
		while (json_array_size(boot_samples) < json_array_size(rounds))
			json_array_append_new(boot_samples, json_integer((json_int_t)boot + 1));
	}
	if (boot_count > 1)
		json_object_set(result, "boot_samples", boot_samples);

	if (failure)
		json_object_set_new(result, "error", json_string(failure));
	else if (json_array_size(rounds))
		add_figures(result, rounds);
	add_interval(result, rounds);
	add_samples(result, "samples", rounds, "seconds");
	add_samples(result, "ipi_samples", rounds, "ipis");
	add_samples(result, "fallback_samples", rounds, "fallbacks");
	if (json_object_get(result, "mmap_locks_per_fault"))
		add_samples(result, "mmap_lock_samples", rounds, "mmap_locks_per_fault");
	if (failure || json_array_size(rounds))
		json_array_append(results, result);

	json_decref(boot_samples);
	json_decref(rounds);
	json_decref(result);
	return failure;
}

size_t samples_summarise(const struct samples *boots, size_t boot_count,
			 const struct experiment *experiment, size_t index, json_t *results)
{
	const char *const *phases = experiment->workload->phases;
	unsigned int modes = experiment->modes;
	size_t failed = 0;

	/* The guest leaves out a mode that would repeat another. */
	for (enum mode mode = 0; mode < MODE_COUNT; mode++)
		if (find_event(boots, index, "same_modes", mode_names[mode]))
			modes &= ~MODE_BIT(mode);
	for (unsigned int i = 0; phases[i]; i++)
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			if (modes & MODE_BIT(mode) && !(experiment->skipped_phases & PHASE_BIT(i)))
				failed += add_point(boots, boot_count, experiment, index, phases[i],
						    mode_names[mode], results);
	return failed;
}

void samples_free(struct samples *samples)
{
	json_decref(samples->setting);
	json_decref(samples->command);
	json_decref(samples->machine);
	json_decref(samples->trials);
}

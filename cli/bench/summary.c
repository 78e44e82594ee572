// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/summary.h"

#include <fnmatch.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The members of a sample that say what it is of. All other numbers are figures. */
static const char *const labels[] = { "series", "round", "pages" };

struct point {
	size_t series;
	const char *phase;
	const char *mode;
	json_t *samples; /* without the warm-up */
	json_t *warm_up;
	const char *error;
};

static bool has_text(const json_t *event, const char *key, const char *text)
{
	return !strcmp(json_string_value(json_object_get(event, key)) ?: "", text);
}

static void gather(struct point *point, const json_t *trials)
{
	json_t *event;
	size_t i;

	json_array_foreach(trials, i, event) {
		if (json_integer_value(json_object_get(event, "series")) !=
			    (json_int_t)point->series ||
		    !has_text(event, "mode", point->mode))
			continue;

		if (has_text(event, "event", "failure"))
			point->error =
				json_string_value(json_object_get(event, "error")) ?: "unknown";
		else if (!has_text(event, "phase", point->phase))
			continue;
		else if (json_number_value(json_object_get(event, "seconds")) <= 0)
			point->error = "the guest could not time it";
		else if (json_integer_value(json_object_get(event, "round")))
			json_array_append(point->samples, event);
		else
			point->warm_up = json_object_get(event, "seconds");
	}
}

static int compare_values(const void *left, const void *right)
{
	double one = *(const double *)left, other = *(const double *)right;

	return (one > other) - (one < other);
}

/* The median; but a rate gets the harmonic mean, which is the rate of all the work together. */
static json_t *average(const json_t *samples, const char *key, bool whole)
{
	double *values = checked(calloc(json_array_size(samples), sizeof(*values)));
	double reciprocals = 0, middle;
	const json_t *sample;
	size_t count = 0, i;

	json_array_foreach(samples, i, sample) {
		if (json_is_number(json_object_get(sample, key))) {
			values[count] = json_number_value(json_object_get(sample, key));
			reciprocals += 1 / values[count++];
		}
	}
	qsort(values, count, sizeof(*values), compare_values);
	middle = values[(count - 1) / 2] / 2 + values[count / 2] / 2;
	free(values);

	if (!fnmatch("*_per_*second", key, 0))
		return json_real((double)count / reciprocals);
	return whole ? json_integer(llround(middle)) : json_real(middle);
}

static bool is_label(const char *key)
{
	for (size_t i = 0; i < ARRAY_SIZE(labels); i++)
		if (!strcmp(key, labels[i]))
			return true;
	return false;
}

static void add_figures(json_t *result, const struct point *point)
{
	json_t *first = json_array_get(point->samples, 0);
	const json_t *value;
	const char *key;

	json_object_set(result, "pages", json_object_get(first, "pages"));

	/* A figure may fill an empty member or add one, but not change what the host has set. */
	json_object_foreach(first, key, value)
		if (json_is_number(value) && !is_label(key) &&
		    json_is_null(json_object_get(result, key) ?: json_null()))
			json_object_set_new(result, key,
					    average(point->samples, key, json_is_integer(value)));
	if (point->warm_up)
		json_object_set(result, "warm_up_seconds", point->warm_up);
}

static json_t *start_result(const struct boot_samples *boot, const struct series *series,
			    const struct point *point)
{
	json_t *result = json_deep_copy(boot->setting);

	json_object_update_new(result,
			       json_pack("{s:s, s:s, s:s, s:I, s:I, s:n, s:[], s:n, s:n}",
					 "workload", series->workload->name, "phase", point->phase,
					 "mode", point->mode, "pages", (json_int_t)series->pages,
					 "held", (json_int_t)series->held, "seconds", "samples",
					 "ipis", "hypercalls"));
	return result;
}

/* True if the point failed. */
static bool add_point(json_t *results, const struct boot_samples *boot, const struct series *series,
		      struct point point)
{
	json_t *result = start_result(boot, series, &point);
	const json_t *sample;
	size_t taken, i;

	point.samples = json_array();
	gather(&point, boot->trials);
	taken = json_array_size(point.samples);
	if (taken < boot->rounds && !point.error)
		point.error = boot->failure;

	/* A point that failed has no median, but keeps the times of the rounds before. */
	json_array_foreach(point.samples, i, sample)
		json_array_append(json_object_get(result, "samples"),
				  json_object_get(sample, "seconds"));
	if (point.error)
		json_object_set_new(result, "error", json_string(point.error));
	else if (taken)
		add_figures(result, &point);
	if (point.error || taken)
		json_array_append(results, result);

	json_decref(point.samples);
	json_decref(result);
	return point.error;
}

size_t summary_add(json_t *results, const struct boot_samples *boot, const struct series *series,
		   size_t series_index)
{
	size_t failed = 0;

	for (const char *const *phase = series->workload->phases; *phase; phase++) {
		for (enum mode mode = 0; mode < MODE_COUNT; mode++) {
			struct point point = { .series = series_index,
					       .phase = *phase,
					       .mode = mode_names[mode] };

			if (series->modes & MODE_BIT(mode))
				failed += add_point(results, boot, series, point);
		}
	}
	return failed;
}

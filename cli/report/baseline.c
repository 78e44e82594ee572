// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/baseline.h"

#include <string.h>

#include "shared/lib/strings.h"

static bool same_setting(const struct result *one, const struct result *other, enum setting setting)
{
	return !strcmp(one->settings[setting], other->settings[setting]);
}

static bool same_work(const struct result *one, const struct result *other)
{
	return one->vcpus == other->vcpus && !strcmp(one->workload, other->workload) &&
	       !strcmp(one->phase, other->phase) && !strcmp(one->mode, other->mode) &&
	       same_setting(one, other, SETTING_KERNEL) && same_setting(one, other, SETTING_VMM);
}

/*
 * NULL, or the name of something that keeps two times of the same work from being compared. A
 * host's name is not one, because CI machines get a new one each time.
 */
static const char *difference(const struct result *one, const struct result *other)
{
	static const char *const hardware[] = { "cpu", "cpus" };

	/* A point that failed may not have learnt its settings. */
	for (enum setting setting = SETTING_TIMES; setting < SETTING_COUNT; setting++)
		if (!same_setting(one, other, setting) &&
		    !(one->error && !strcmp(one->settings[setting], "-")))
			return setting_names[setting];

	for (size_t i = 0; i < ARRAY_SIZE(hardware); i++) {
		const json_t *ours = json_object_get(one->host, hardware[i]);
		const json_t *theirs = json_object_get(other->host, hardware[i]);

		if (ours != theirs && !json_equal(ours, theirs))
			return hardware[i];
	}
	return NULL;
}

/* The counterpart of @result; without one, *@differing names what the nearest differs in. */
static const struct result *find_counterpart(const struct report *others,
					     const struct result *result, const char **differing)
{
	*differing = NULL;
	for (size_t i = 0; i < others->count; i++) {
		const struct result *other = &others->results[i];

		if (other->error || !same_work(result, other))
			continue;
		*differing = difference(result, other);
		if (!*differing)
			return other;
	}
	return NULL;
}

/* Starts a line about @result, which the caller ends. */
static void start_finding(const char *kind, const struct result *result, FILE *stream)
{
	print_untrusted(
		stream, "%s: %s %s, %s, kernel %s on %s, %" JSON_INTEGER_FORMAT " vCPUs: ", kind,
		result->workload, result->phase, result->mode, result->settings[SETTING_KERNEL],
		result->settings[SETTING_VMM], result->vcpus);
}

static bool has_work(const struct report *report, const struct result *result)
{
	for (size_t i = 0; i < report->count; i++)
		if (same_work(result, &report->results[i]))
			return true;
	return false;
}

int baseline_compare(const struct report *report, const struct report *baseline, double percent,
		     FILE *stream, struct error *error)
{
	size_t compared = 0, regressions = 0, missing = 0;

	for (size_t i = 0; i < baseline->count; i++) {
		if (has_work(report, &baseline->results[i]))
			continue;
		start_finding("cannot be compared", &baseline->results[i], stream);
		fputs("it is only in the baseline\n", stream);
		missing++;
	}
	for (size_t i = 0; i < report->count; i++) {
		const struct result *result = &report->results[i];
		const char *differing;
		const struct result *before = find_counterpart(baseline, result, &differing);

		compared += before != NULL;
		if (before && !result->error &&
		    result->seconds <= before->seconds * (1 + percent / 100))
			continue;

		regressions += before != NULL;
		start_finding(before ? "regression" : "cannot be compared", result, stream);
		if (differing)
			fprintf(stream, "the runs differ in '%s'", differing);
		else if (!before)
			fputs("the baseline has no time for it", stream);
		else if (result->error)
			print_untrusted(stream, "it failed: %s", result->error);
		else
			fprintf(stream, "%.4g s against %.4g s%s, %+.0f%%", result->seconds,
				before->seconds, result->emulated ? " (emulated)" : "",
				100 * (result->seconds / before->seconds - 1));
		fputc('\n', stream);
	}

	fprintf(stream,
		"Against the baseline: %zu compared, %zu slower by more than %g%% or failed, %zu not comparable.\n",
		compared, regressions, percent, missing + report->count - compared);
	return regressions || !compared ? error_silent(error, STATUS_FOUND_FAULT) : 0;
}

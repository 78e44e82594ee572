// SPDX-License-Identifier: GPL-2.0-only
#include "cli/report/baseline.h"

#include <stdlib.h>
#include <string.h>

#include "cli/report/formats.h"
#include "shared/lib/error.h"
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

/* Frees @finding. */
static void print_finding(const char *kind, const struct result *result, char *finding,
			  FILE *stream)
{
	char *line = format_text(
		"%s: %s %s, %s, kernel %s on %s, %" JSON_INTEGER_FORMAT " vCPUs: %s", kind,
		result->workload, result->phase, result->mode, result->settings[SETTING_KERNEL],
		result->settings[SETTING_VMM], result->vcpus, finding);

	print_for_terminal(line, stream);
	fputc('\n', stream);
	free(finding);
	free(line);
}

static size_t print_missing(const struct report *report, const struct report *baseline,
			    FILE *stream)
{
	size_t missing = 0;

	for (size_t i = 0; i < baseline->count; i++) {
		bool found = false;

		for (size_t j = 0; !found && j < report->count; j++)
			found = same_work(&baseline->results[i], &report->results[j]);
		if (!found)
			print_finding("cannot be compared", &baseline->results[i],
				      format_text("it is only in the baseline"), stream);
		missing += !found;
	}
	return missing;
}

int baseline_compare(const struct report *report, const struct report *baseline, double percent,
		     FILE *stream, struct error *error)
{
	size_t compared = 0, regressions = 0, apart = print_missing(report, baseline, stream);

	for (size_t i = 0; i < report->count; i++) {
		const struct result *result = &report->results[i];
		const char *differing;
		const struct result *before = find_counterpart(baseline, result, &differing);

		if (!before) {
			print_finding("cannot be compared", result,
				      differing ?
					      format_text("the runs differ in '%s'", differing) :
					      format_text("the baseline has no time for it"),
				      stream);
			apart++;
			continue;
		}

		compared++;
		if (result->error) {
			print_finding("regression", result,
				      format_text("it failed: %s", result->error), stream);
			regressions++;
		} else if (result->seconds > before->seconds * (1 + percent / 100)) {
			print_finding("regression", result,
				      format_text("%.4g s against %.4g s%s, %+.0f%%",
						  result->seconds, before->seconds,
						  result->emulated ? " (emulated)" : "",
						  100 * (result->seconds / before->seconds - 1)),
				      stream);
			regressions++;
		}
	}

	fprintf(stream,
		"Against the baseline: %zu compared, %zu slower by more than %g%% or failed, %zu not comparable.\n",
		compared, regressions, percent, apart);
	return regressions || !compared ? error_silent(error, STATUS_FOUND_FAULT) : 0;
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * Counts, and ratios of two modes within a boot, depend little on the host, so the check rests on
 * them. A bare time also moves with the host's load, and fails only if boots cannot differ so much.
 */
#include "cli/bench/report/baseline.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "cli/bench/report/ratio.h"
#include "shared/lib/size.h"

/* The chance that noise alone fails a run. It is divided among all tests, by Bonferroni's rule. */
#define FALSE_ALARM 0.05
/* Its time, and its ratios to off and to stock. Noise seldom takes a count over its threshold. */
#define TESTS_PER_POINT 3
/* As UNSEEN_BOOT_FACTOR, for a ratio of two modes, in which most of a boot's luck cancels out. */
#define UNSEEN_RATIO_FACTOR 1.2

/* The threshold for counts. Stray wake-ups make a few IPIs in any phase. */
#define COUNT_FACTOR 1.5
#define STRAY_IPIS   8
/* With this share of stock's IPIs, a mode is at stock's level. */
#define STOCKS_LEVEL 0.8

struct baseline_check {
	struct report *report;
	const struct report *baseline;
	double threshold; /* as a factor */
	double tail; /* the chance of a false alarm, for one test */
	bool *matched; /* for each result of the baseline */

	size_t compared, regressions, incomparable, unjudged;
	double log_speed_ups; /* the sum over the points that have a margin */
	struct series margins; /* for each point, the least slowdown that would have failed it */
	struct strings notes;
};

/*
 * NULL, or the name of something that keeps two results of one point from being compared. A host's
 * name is not one, because CI machines get a new one each time.
 */
static const char *difference(const struct result *now, const struct result *before)
{
	enum setting setting = results_differ_in(now, before, SETTING_TIMES);
	const json_t *cpu = json_object_get(now->host, "cpu");

	/* A point that failed may not have learnt its settings. */
	while (setting < SETTING_COUNT && now->error && !strcmp(now->settings[setting], "-"))
		setting = results_differ_in(now, before, setting + 1);
	if (setting < SETTING_COUNT)
		return setting_names[setting];
	if (cpu && !json_equal(cpu, json_object_get(before->host, "cpu")))
		return "cpu";
	if (json_number_value(json_object_get(now->host, "cpus")) !=
	    json_number_value(json_object_get(before->host, "cpus")))
		return "cpus";
	return NULL;
}

PRINTF_LIKE(4)
static void add_finding(struct baseline_check *check, const char *kind, const struct result *result,
			const char *format, ...)
{
	struct text line;
	va_list arguments;

	fprintf(text_open(&line), "%s: %s %s, %s, kernel %s on %s, %d vCPUs: ", kind,
		result->workload, result->phase, result->mode_name,
		result->settings[SETTING_KERNEL], result->settings[SETTING_VMM],
		(int)result->vcpus);
	va_start(arguments, format);
	vfprintf(line.stream, format, arguments);
	va_end(arguments);
	strings_add(&check->report->findings, text_close(&line));
	free(line.data);
}

/* The baseline's result for @now; if there is none, a finding says why. */
static const struct result *find_counterpart(struct baseline_check *check, const struct result *now)
{
	const char *differing = NULL;
	const json_t *place;
	size_t i;

	json_array_foreach(report_same_points(check->baseline, now), i, place) {
		const struct result *before = &check->baseline->results[json_integer_value(place)];

		if (before->error)
			continue;
		differing = difference(now, before);
		if (!differing) {
			check->matched[json_integer_value(place)] = true;
			return before;
		}
	}
	if (differing)
		add_finding(check, "cannot be compared", now, "the runs differ in '%s'", differing);
	else
		add_finding(check, "cannot be compared", now, "the baseline has no time for it");
	check->incomparable++;
	return NULL;
}

/* Whether @speed_up shows a regression. Lowers *@margin to the least slowdown that would show one. */
static bool is_worse(const struct baseline_check *check, struct interval speed_up, double *margin)
{
	if (!interval_is_known(speed_up))
		return false;
	*margin = fmin(*margin, fmax(speed_up.high / speed_up.median, check->threshold));
	return speed_up.median < 1 / check->threshold && speed_up.high < 1;
}

static struct series divide(struct series dividend, struct series divisor)
{
	size_t count = MIN(dividend.count, divisor.count);
	struct series shares = series_with_room(count);

	for (size_t i = 0; i < count; i++)
		shares.values[shares.count++] = dividend.values[i] / divisor.values[i];
	return shares;
}

/* Each time of the result over that of its reference. The caller frees them. */
static struct times shares_of(struct comparison comparison)
{
	const struct times *own = &comparison.result->times, *other = &comparison.reference->times;

	return (struct times){ divide(own->rounds, other->rounds), divide(own->units, other->units),
			       own->by_boot };
}

static bool check_ratio(struct baseline_check *check, const struct result *now,
			const struct result *before, enum against against, double *margin)
{
	struct comparison ours = comparison_find(now, against);
	struct comparison theirs = comparison_find(before, against);
	struct times shares, old_shares;
	bool worse;

	if (!interval_is_known(ours.speed_up) || !interval_is_known(theirs.speed_up))
		return false;
	shares = shares_of(ours);
	old_shares = shares_of(theirs);
	worse = is_worse(check,
			 speed_up_between(&shares, &old_shares, check->tail, UNSEEN_RATIO_FACTOR),
			 margin);
	if (worse)
		add_finding(check, "regression", now,
			    "it takes %.3g times as long as %s, and took %.3g",
			    1 / ours.speed_up.median, ours.reference->mode_name,
			    1 / theirs.speed_up.median);
	times_free(&shares);
	times_free(&old_shares);
	return worse;
}

/* The caller frees the text. Adding zero turns a rounded -0 into +0. */
static char *change_text(double factor)
{
	return format_text("%+.0f%%", round(100 * factor - 100) + 0.0);
}

static bool check_times(struct baseline_check *check, struct result *now,
			const struct result *before)
{
	struct interval speed_up = speed_up_between_boots(now, before, check->tail);
	double *margin = &check->margins.values[check->margins.count++];
	bool slower, worse;

	*margin = INFINITY;
	check->log_speed_ups += log(speed_up.median);
	slower = is_worse(check, speed_up, margin);
	worse = check_ratio(check, now, before, AGAINST_STOCK, margin) ||
		check_ratio(check, now, before, AGAINST_OFF, margin);
	now->change = change_text(1 / speed_up.median);
	if (slower || speed_up.median < 1 / check->threshold) {
		add_finding(check, slower || worse ? "regression" : "not judged", now,
			    "%.4g s against %.4g s%s, %s", now->seconds.median,
			    before->seconds.median, now->emulated ? " (emulated)" : "",
			    now->change);
		check->unjudged += !slower && !worse;
	}
	return slower || worse;
}

static bool has_risen(struct interval now, struct interval before, double stray)
{
	return now.median > COUNT_FACTOR * before.median + stray && now.low > before.high;
}

/* Stock is a control in the same boot, so this holds even where a disturbed round hides the rise. */
static bool rose_to_stocks_ipis(const struct result *now, const struct result *before)
{
	const struct result *stock = result_peer(now, MODE_STOCK);
	const struct result *old_stock = result_peer(before, MODE_STOCK);

	return stock && old_stock && now->ipis.median > COUNT_FACTOR * before->ipis.median &&
	       old_stock->ipis.median > 2 * before->ipis.median + STRAY_IPIS / 2.0 &&
	       now->ipis.median >= STOCKS_LEVEL * stock->ipis.median;
}

/* @key counts the bytes of something that the driver gains, which @words name. */
static bool check_gain(struct baseline_check *check, const struct result *now,
		       const struct result *before, const char *key, const char *words)
{
	double bytes = result_number(now, key), old_bytes = result_number(before, key);

	if (!result_has_number(now, key) || COUNT_FACTOR * bytes >= old_bytes)
		return false;
	add_finding(check, "regression", now, "%.1f MiB of %s against %.1f", bytes / MIB, words,
		    old_bytes / MIB);
	return true;
}

static bool check_counts(struct baseline_check *check, const struct result *now,
			 const struct result *before)
{
	bool ipis = result_has_number(before, "ipis") &&
		    (has_risen(now->ipis, before->ipis, STRAY_IPIS) ||
		     rose_to_stocks_ipis(now, before));
	bool fallbacks = result_has_number(before, "fallbacks") &&
			 has_risen(now->fallbacks, before->fallbacks, 0);
	bool zeroing = check_gain(check, now, before, "zero_skipped_bytes", "zeroing skipped");
	/* A command's memory is only sampled, which can miss its peak. */
	bool memory = strcmp(now->workload, "command") != 0 &&
		      check_gain(check, now, before, "hvo_saved_bytes", "memory saved");

	if (ipis)
		add_finding(check, "regression", now, "%.0f IPIs against %.0f", now->ipis.median,
			    before->ipis.median);
	if (fallbacks)
		add_finding(check, "regression", now, "%.0f fall-backs against %.0f",
			    now->fallbacks.median, before->fallbacks.median);
	return ipis || fallbacks || zeroing || memory;
}

static bool has_failed(const struct result *before, const struct result *now)
{
	(void)now;
	return before->error;
}

/* Only the engine and the transport may differ, since the lack of a hypercall changes both. */
static bool had_hypercall(const struct result *before, const struct result *now)
{
	return !before->error && !result_lacks_hypercall(before) &&
	       json_is_string(json_object_get(before->json, "transport")) &&
	       results_differ_in(now, before, SETTING_TIMES) >= SETTING_TRANSPORT &&
	       results_differ_in(now, before, SETTING_ENGINE + 1) == SETTING_COUNT;
}

/* Whether @test holds for any result that the baseline has for the point of @now. */
static bool in_baseline(const struct baseline_check *check, const struct result *now,
			bool (*test)(const struct result *before, const struct result *now))
{
	const json_t *place;
	size_t i;

	json_array_foreach(report_same_points(check->baseline, now), i, place)
		if (test(&check->baseline->results[json_integer_value(place)], now))
			return true;
	return false;
}

static void check_result(struct baseline_check *check, struct result *now)
{
	const struct result *before = find_counterpart(check, now);

	/* A failure needs no counterpart, since it may be what changed the pages or the transport. */
	if (now->error && (before || !in_baseline(check, now, has_failed))) {
		add_finding(check, "regression", now, "it failed: %s", now->error);
		now->regressed = true;
	} else if (before) {
		now->regressed = check_times(check, now, before);
		now->regressed |= check_counts(check, now, before);
		note_unlike_hosts(now, before, &check->notes);
	} else if (result_lacks_hypercall(now) && in_baseline(check, now, had_hypercall)) {
		add_finding(check, "regression", now, "it has lost its hypercall");
		now->regressed = true;
	}
	check->compared += before != NULL;
	check->regressions += now->regressed;
}

static void add_verdict(const struct baseline_check *check, bool incomplete)
{
	struct strings *lines = &check->report->findings;
	double margin =
		check->margins.count ? median_of(check->margins.values, check->margins.count) : 0;
	char *change =
		change_text(exp(-check->log_speed_ups / (double)MAX(check->margins.count, 1)));
	const char *outcome =
		check->incomparable ? "Passed, as far as it could be compared." : "Passed.";

	if (isinf(margin))
		strings_addf(
			lines,
			"Under %d rounds are too few to judge times or ratios: only counts were checked.",
			INTERVAL_MIN_ROUNDS);
	else if (margin)
		strings_addf(
			lines,
			"By itself, the typical point would have failed if it were over %.3g times as slow.",
			margin);

	if (check->unjudged)
		outcome =
			"No fault was shown, but the slower times are NOT JUDGED: noise or a busier host could explain them. Save both runs with --boots 5 on a quiet host.";
	else if (margin > fmax(2, check->threshold))
		outcome =
			"Passed, but even a doubled time would have: use more rounds and boots, or a quieter host.";
	if (check->report->check_failed)
		outcome = incomplete ? "FAILED: a run was interrupted, killed or timed out." :
				       "FAILED.";
	strings_addf(
		lines,
		"Against the baseline: %zu compared, %zu worse, %zu slower by over %.3g%% but not judged, %zu not comparable; all times together %s. %s",
		check->compared, check->regressions, check->unjudged, 100 * check->threshold - 100,
		check->incomparable, change, outcome);
	free(change);
}

bool baseline_compare(struct report *report, const struct report *baseline, double percent)
{
	bool incomplete = report->warnings.count || baseline->warnings.count;
	struct baseline_check check = {
		.report = report,
		.baseline = baseline,
		.threshold = 1 + percent / 100,
		.tail = FALSE_ALARM / TESTS_PER_POINT / (double)MAX(report->count, 1),
		.matched = checked(calloc(baseline->count + 1, sizeof(bool))),
		.margins = series_with_room(report->count),
	};

	for (size_t i = 0; i < report->count; i++)
		check_result(&check, &report->results[i]);
	for (size_t i = 0; i < baseline->count; i++) {
		if (check.matched[i] || baseline->results[i].error)
			continue;
		add_finding(&check, "cannot be compared", &baseline->results[i],
			    "it is only in the baseline");
		check.incomparable++;
	}
	strings_extend(&report->findings, &check.notes);
	strings_extend(&report->findings, &baseline->warnings);
	report->check_failed = !check.compared || check.regressions || incomplete;
	add_verdict(&check, incomplete);
	strings_free(&check.notes);
	free(check.matched);
	free(check.margins.values);
	return !report->check_failed;
}

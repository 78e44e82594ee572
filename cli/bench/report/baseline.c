// SPDX-License-Identifier: GPL-2.0-only
/* Changes are logarithms of ratios here, and above zero means worse. */
#include "cli/bench/report/baseline.h"

#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "shared/protocol/catalogue.h"

/* The most that noise alone may fail a run. It is divided among all tests, by Bonferroni's rule. */
#define FALSE_ALARM 0.03
/* The test is sure to catch a slowdown that it misses no more often than this. */
#define MISS 0.05

/*
 * All rounds of a boot share its memory layout and its neighbours on the host, so they cannot show
 * how far the next boot will differ. These are the assumed standard deviations between boots. A
 * ratio within one boot is assumed to drift half as much.
 */
#define DRIFT_REAL     0.02
#define DRIFT_EMULATED 0.05

/*
 * On a crowded host, work that waits for other threads slows down more than the yardstick loop
 * does. So the slowdown that the yardstick explains is uncertain, by this share of itself.
 */
#define LOAD_DOUBT 0.5

/* The lowest threshold for all times together, since the host's load moves them all at once. */
#define WHOLE_RUN_FACTOR 1.5

/* The threshold for counts. Stray wake-ups make a few IPIs in any phase. */
#define COUNT_FACTOR 1.5
#define STRAY_IPIS   8

/* With this share of stock's IPIs, a mode is at stock's level. */
#define STOCKS_LEVEL 0.8

struct baseline_check {
	struct report *report;
	const struct report *baseline;
	double threshold;
	double chance; /* of a false alarm, for one test */
	json_t *by_work; /* for each work_key(), an array of places in the baseline */
	json_t *by_setting; /* for each setting_key(), one place */

	size_t compared, regressions, incomparable, by_medians, too_noisy;
	double *hidden; /* for each time that had enough rounds, as in struct change */
	size_t hidden_count;
	struct {
		struct per_round now, before; /* logarithms, as far as every time has rounds */
		double drift, load;
	} sums; /* over the times that had enough rounds */
};

struct change {
	double size;
	bool shown; /* neither noise nor the host's load accounts for it */
	double hidden; /* the least slowdown that was sure to be shown */
};

/* Identifies a point, apart from its size and its host. */
static char *work_key(const struct result *result)
{
	return format_text("%d" KEY_SEPARATOR "%s" KEY_SEPARATOR "%s" KEY_SEPARATOR
			   "%s" KEY_SEPARATOR "%s" KEY_SEPARATOR "%s",
			   (int)result->vcpus, result->workload, result->phase, result->mode,
			   result->settings[SETTING_KERNEL], result->settings[SETTING_VMM]);
}

static char *setting_key(const struct result *result)
{
	char *work = work_key(result);
	struct text key;

	fputs(work, text_open(&key));
	for (enum setting setting = SETTING_TIMES; setting < SETTING_COUNT; setting++)
		fprintf(key.stream, KEY_SEPARATOR "%s", result->settings[setting]);
	free(work);
	return text_close(&key);
}

static void index_baseline(struct baseline_check *check)
{
	for (size_t i = 0; i < check->baseline->count; i++) {
		const struct result *result = &check->baseline->results[i];
		char *work = work_key(result), *setting = setting_key(result);

		if (!result->error) {
			if (!json_object_get(check->by_work, work))
				json_object_set_new_nocheck(check->by_work, work, json_array());
			json_array_append_new(json_object_get(check->by_work, work),
					      json_integer((json_int_t)i));
			json_object_set_new_nocheck(check->by_setting, setting,
						    json_integer((json_int_t)i));
		}
		free(work);
		free(setting);
	}
}

/*
 * NULL, or the name of something that keeps two times of the same work from being compared. A
 * host's name is not one, because CI machines get a new one each time.
 */
static const char *difference(const struct result *one, const struct result *other)
{
	static const char *const hardware[] = { "cpu", "cpus" };
	const char *differing = NULL;

	/* A point that failed may not have learnt its settings. */
	for (enum setting setting = SETTING_TIMES; setting < SETTING_COUNT; setting++)
		if (strcmp(one->settings[setting], other->settings[setting]) != 0 &&
		    !(one->error && !strcmp(one->settings[setting], "-")))
			return setting_names[setting];

	for (size_t i = 0; !differing && i < ARRAY_SIZE(hardware); i++) {
		char *ours = member_text(one->host, hardware[i]);
		char *theirs = member_text(other->host, hardware[i]);

		differing = strcmp(ours, theirs) ? hardware[i] : NULL;
		free(ours);
		free(theirs);
	}
	return differing;
}

/* The counterpart of @result; without one, *@differing names what the nearest differs in. */
static const struct result *find_counterpart(const struct baseline_check *check,
					     const struct result *result, const char **differing)
{
	char *work = work_key(result), *setting = setting_key(result);
	const json_t *exact = json_object_get(check->by_setting, setting);
	const json_t *places = json_object_get(check->by_work, work);
	/* Only a point that failed can match without being exact. */
	size_t candidates = MIN(json_array_size(places), result->error && !exact ? SIZE_MAX : 1);

	free(work);
	free(setting);
	*differing = NULL;
	for (size_t i = 0; i < candidates; i++) {
		const struct result *other =
			&check->baseline
				 ->results[json_integer_value(exact ?: json_array_get(places, i))];

		*differing = difference(result, other);
		if (!*differing)
			return other;
	}
	return NULL;
}

PRINTF_LIKE(4)
static void add_finding(struct baseline_check *check, const char *kind, const struct result *result,
			const char *format, ...)
{
	struct text line;
	va_list arguments;

	fprintf(text_open(&line), "%s: %s %s, %s, kernel %s on %s, %d vCPUs: ", kind,
		result->workload, result->phase, result->mode, result->settings[SETTING_KERNEL],
		result->settings[SETTING_VMM], (int)result->vcpus);
	va_start(arguments, format);
	vfprintf(line.stream, format, arguments);
	va_end(arguments);
	strings_add(&check->report->comparison, text_close(&line));
	free(line.data);
}

static double percent_of(double change)
{
	return 100 * expm1(change);
}

static bool have_scatter(const struct per_round *now, const struct per_round *before)
{
	return MIN(now->count, before->count) >= INTERVAL_MIN_ROUNDS;
}

/*
 * The yardstick is noisy too, so its change, @load, may excuse a slowdown but never counts as one.
 */
static double margin_of(double noise, double load)
{
	return load > 0 ? load + hypot(noise, LOAD_DOUBT * load) : noise;
}

/*
 * The only statistical test here: Welch's, of two trimmed means, with each boot's @drift as a variance that is
 * known. @load is the change of the fixed loop.
 */
static struct change test_change(const struct baseline_check *check, const struct per_round *now,
				 const struct per_round *before, double drift, double load)
{
	struct scatter one = scatter_of(now->values, now->count);
	struct scatter other = scatter_of(before->values, before->count);
	double variance = one.variance + other.variance + 2 * drift * drift;
	double freedom =
		variance * variance /
		(pow(one.variance, 2) / one.freedom + pow(other.variance, 2) / other.freedom);
	double noise = scatter_quantile(check->chance, freedom) * sqrt(variance);
	double size = one.mean - other.mean;

	return (struct change){
		.size = size,
		.shown = size > margin_of(noise, load) || -size > margin_of(noise, -load),
		.hidden = margin_of(noise, load) + scatter_quantile(MISS, freedom) * sqrt(variance),
	};
}

static bool is_worse(const struct baseline_check *check, struct change change)
{
	return change.size > check->threshold && change.shown;
}

static double drift_of(const struct result *result)
{
	return result->emulated ? DRIFT_EMULATED : DRIFT_REAL;
}

/* How much slower a fixed loop ran than in the baseline, over all modes of the point. */
static double host_slowdown(const struct baseline_check *check, const struct result *now,
			    const struct result *before)
{
	double sum = 0, count = 0;

	for (const char *const *mode = mode_names; *mode; mode++) {
		bool own = !strcmp(*mode, now->mode);
		const struct result *one =
			own ? now : report_peer(check->report, now, now->phase, *mode);
		const struct result *other =
			own ? before : report_peer(check->baseline, before, now->phase, *mode);
		double ours = one ? result_number(one, "yardstick_seconds") : 0;
		double theirs = other ? result_number(other, "yardstick_seconds") : 0;

		if (ours > 0 && theirs > 0) {
			sum += log(ours / theirs);
			count++;
		}
	}
	return count ? sum / count : 0;
}

static void add_logarithms(struct per_round *sums, const struct per_round *times)
{
	if (!sums->values)
		*sums = (struct per_round){ checked(calloc(times->count, sizeof(double))),
					    times->count };
	sums->count = MIN(sums->count, times->count);
	for (size_t i = 0; i < sums->count; i++)
		sums->values[i] += log(times->values[i]);
}

/* Each round's mean over all times is quieter than any of them, so few rounds can show its change. */
static struct change test_whole_run(struct baseline_check *check)
{
	struct per_round *runs[] = { &check->sums.now, &check->sums.before };
	double count = (double)check->hidden_count;

	if (!check->hidden_count)
		return (struct change){ 0 };
	for (size_t run = 0; run < ARRAY_SIZE(runs); run++)
		for (size_t i = 0; i < runs[run]->count; i++)
			runs[run]->values[i] = exp(runs[run]->values[i] / count);
	return test_change(check, runs[0], runs[1], check->sums.drift / count,
			   check->sums.load / count);
}

static bool check_time(struct baseline_check *check, struct result *now,
		       const struct result *before)
{
	double medians = log(now->seconds.median / before->seconds.median);
	struct change change = { .size = medians, .shown = true };

	if (have_scatter(&now->times, &before->times)) {
		double load = host_slowdown(check, now, before);

		change = test_change(check, &now->times, &before->times, drift_of(now), load);
		check->hidden[check->hidden_count++] = change.hidden;
		add_logarithms(&check->sums.now, &now->times);
		add_logarithms(&check->sums.before, &before->times);
		check->sums.drift += drift_of(now);
		check->sums.load += load;
	} else {
		check->by_medians++;
	}

	if (change.shown && fabs(percent_of(medians)) > 0.5) {
		now->change = format_text("%+.0f%%", percent_of(medians));
	} else if (change.hidden > M_LN2) {
		now->change = format_text("too noisy");
		check->too_noisy++;
	} else {
		now->change = format_text("no difference");
	}
	if (!is_worse(check, change))
		return false;
	add_finding(check, "regression", now, "%.4g s against %.4g s%s, %+.0f%%",
		    now->seconds.median, before->seconds.median, now->emulated ? " (emulated)" : "",
		    percent_of(medians));
	return true;
}

/* Each round's time over stock's. The caller frees the values. */
static struct per_round shares_of_stock(const struct report *report, const struct result *result)
{
	const struct result *stock = report_peer(report, result, result->phase, "stock");
	size_t rounds = stock ? MIN(stock->times.count, result->times.count) : 0;
	struct per_round shares = { .count = rounds };

	shares.values = checked(calloc(shares.count + 1, sizeof(*shares.values)));
	for (size_t i = 0; i < shares.count; i++)
		shares.values[i] = result->times.values[i] / stock->times.values[i];
	return shares;
}

static bool check_speed_up(struct baseline_check *check, const struct result *now,
			   const struct result *before)
{
	struct per_round ours = shares_of_stock(check->report, now);
	struct per_round theirs = shares_of_stock(check->baseline, before);
	/* "off" falls behind stock whenever HVO gets cheaper. */
	bool worse = strcmp(now->mode, "off") != 0 && have_scatter(&ours, &theirs) &&
		     is_worse(check, test_change(check, &ours, &theirs, drift_of(now) / 2, 0));

	if (worse)
		add_finding(check, "regression", now,
			    "its speed-up over stock is %.3gx against %.3gx",
			    1 / median_of(ours.values, ours.count),
			    1 / median_of(theirs.values, theirs.count));
	free(ours.values);
	free(theirs.values);
	return worse;
}

static bool has_count(const struct result *result, const char *key)
{
	return json_is_number(json_object_get(result->json, key));
}

/* Older files have only the median of a count, so any rise in it counts as shown. */
static bool rise_is_shown(const struct baseline_check *check, const struct per_round *now,
			  const struct per_round *before, double load)
{
	struct change change;

	if (!have_scatter(now, before))
		return true;
	change = test_change(check, now, before, DRIFT_EMULATED, load);
	return change.size > 0 && change.shown;
}

/*
 * Whether the IPIs have risen to the level of the mode stock. That is a control in the same boot,
 * so this works even with too few rounds for test_change().
 */
static bool lost_its_saving(const struct baseline_check *check, const struct result *now,
			    const struct result *before)
{
	const struct result *stock = report_peer(check->report, now, now->phase, "stock");
	const struct result *old_stock = report_peer(check->baseline, before, now->phase, "stock");

	return stock && old_stock &&
	       old_stock->ipis.median > 2 * before->ipis.median + STRAY_IPIS / 2.0 &&
	       now->ipis.median >= STOCKS_LEVEL * stock->ipis.median;
}

static bool check_ipis(struct baseline_check *check, const struct result *now,
		       const struct result *before)
{
	double excess = now->ipis.median - COUNT_FACTOR * before->ipis.median;
	/* Background work interrupts at its own pace, so a slower host collects more of it. */
	bool risen =
		excess > STRAY_IPIS && rise_is_shown(check, &now->ipi_counts, &before->ipi_counts,
						     host_slowdown(check, now, before));

	if (!has_count(before, "ipis") || excess <= 0 ||
	    !(risen || lost_its_saving(check, now, before)))
		return false;
	add_finding(check, "regression", now, "%.0f IPIs against %.0f", now->ipis.median,
		    before->ipis.median);
	return true;
}

static bool check_fallbacks(struct baseline_check *check, const struct result *now,
			    const struct result *before)
{
	double ours = result_number(now, "fallbacks"), theirs = result_number(before, "fallbacks");

	if (!has_count(before, "fallbacks") || ours <= COUNT_FACTOR * theirs ||
	    !rise_is_shown(check, &now->fallback_counts, &before->fallback_counts, 0))
		return false;
	add_finding(check, "regression", now, "%.0f fall-backs against %.0f", ours, theirs);
	return true;
}

static void check_result(struct baseline_check *check, struct result *now)
{
	const char *differing;
	const struct result *before = find_counterpart(check, now, &differing);

	if (!before) {
		check->incomparable++;
		if (differing)
			add_finding(check, "cannot be compared", now, "the runs differ in '%s'",
				    differing);
		else
			add_finding(check, "cannot be compared", now,
				    "the baseline has no time for it");
		return;
	}

	if (now->error) {
		add_finding(check, "regression", now, "it failed: %s", now->error);
		now->regressed = true;
	} else {
		/* A time that has risen takes the speed-up with it. */
		now->regressed =
			check_time(check, now, before) || check_speed_up(check, now, before);
		now->regressed |= check_ipis(check, now, before);
		now->regressed |= check_fallbacks(check, now, before);
	}
	check->compared++;
	check->regressions += now->regressed;
}

static void list_missing(struct baseline_check *check)
{
	json_t *present = json_object();

	for (size_t i = 0; i < check->report->count; i++) {
		char *work = work_key(&check->report->results[i]);

		json_object_set_new_nocheck(present, work, json_true());
		free(work);
	}
	for (size_t i = 0; i < check->baseline->count; i++) {
		const struct result *result = &check->baseline->results[i];
		char *work = work_key(result);

		if (!json_object_get(present, work)) {
			add_finding(check, "cannot be compared", result,
				    "it is only in the baseline");
			check->incomparable++;
		}
		free(work);
	}
	json_decref(present);
}

static bool give_verdict(struct baseline_check *check, double percent)
{
	struct strings *lines = &check->report->comparison;
	bool incomplete = check->report->warnings.count || check->baseline->warnings.count;
	struct change whole = test_whole_run(check);
	bool all_slower = is_worse(check, whole) && whole.size > log(WHOLE_RUN_FACTOR);
	bool passed = check->compared && !check->regressions && !all_slower && !incomplete;
	char *outcome;

	if (all_slower)
		strings_addf(lines, "regression: all times together, %+.0f%%",
			     percent_of(whole.size));
	strings_extend(lines, &check->baseline->warnings);
	if (check->by_medians)
		strings_addf(
			lines,
			"%zu points have too few rounds for an interval, so their medians are compared, noise and all.",
			check->by_medians);
	if (check->hidden_count)
		strings_addf(
			lines,
			"For the typical point, noise and the host's load could hide a slowdown of up to %.0f%%.",
			percent_of(median_of(check->hidden, check->hidden_count)));
	if (incomplete)
		outcome = format_text("FAILED: a run was interrupted, killed or timed out.");
	else if (!passed)
		outcome = format_text("FAILED.");
	else if (check->too_noisy)
		outcome = format_text(
			"Passed, but %zu are too noisy to be sure of a doubled time: use more rounds, or a quieter host.",
			check->too_noisy);
	else
		outcome = format_text("Passed.");
	strings_addf(
		lines,
		"Against the baseline: %zu compared, %zu slower by more than %g%%, worse in counts or failed, %zu not comparable. %s",
		check->compared, check->regressions, percent, check->incomparable, outcome);
	free(outcome);
	return passed;
}

bool baseline_compare(struct report *report, const struct report *baseline, double percent)
{
	struct baseline_check check = {
		.report = report,
		.baseline = baseline,
		.threshold = log1p(percent / 100),
		/*
		 * Each point has two tests, of its time and its speed-up. Noise seldom takes a
		 * count over its threshold.
		 */
		.chance = FALSE_ALARM / 2 / (double)MAX(report->count, 1),
		.by_work = json_object(),
		.by_setting = json_object(),
		.hidden = checked(calloc(report->count + 1, sizeof(double))),
	};
	bool passed;

	index_baseline(&check);
	list_missing(&check);
	for (size_t i = 0; i < report->count; i++)
		check_result(&check, &report->results[i]);
	passed = give_verdict(&check, percent);
	report->comparison_failed = !passed;

	json_decref(check.by_work);
	json_decref(check.by_setting);
	free(check.hidden);
	free(check.sums.now.values);
	free(check.sums.before.values);
	return passed;
}

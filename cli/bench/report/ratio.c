// SPDX-License-Identifier: GPL-2.0-only
#include "cli/bench/report/ratio.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The least factor that matters. An interval must rule it out for "no difference". */
#define MATTERS 1.1
/* A smaller factor would be printed as 1.00x. */
#define VISIBLE 1.005

struct comparison comparison_of(const struct result *result, const struct result *reference)
{
	/* An interruption leaves some modes a round ahead. */
	size_t count = MIN(result->times.units.count, reference->times.units.count);
	struct interval speed_up = { .median = reference->seconds.median / result->seconds.median };

	if (count >= INTERVAL_MIN_ROUNDS && result->times.by_boot == reference->times.by_boot)
		speed_up = interval_of_ratios(reference->times.units.values,
					      result->times.units.values, count);
	return (struct comparison){ result, reference, speed_up };
}

/* On a hybrid CPU, fewer rounds may all have run on the fast cores, or all on the slow ones. */
static bool rounds_suffice(const struct times *one, const struct times *other)
{
	return MIN(one->rounds.count, other->rounds.count) >= INTERVAL_FREE_ROUNDS;
}

bool boots_suffice(const struct times *one, const struct times *other)
{
	return one->by_boot && other->by_boot && rounds_suffice(one, other);
}

static struct interval ratio_of_means(struct series dividend, struct series divisor, double tail)
{
	return interval_between(scatter_of(dividend.values, dividend.count),
				scatter_of(divisor.values, divisor.count), tail);
}

struct interval speed_up_between(const struct times *now, const struct times *before, double tail,
				 double unseen)
{
	struct interval units = ratio_of_means(before->units, now->units, tail);
	struct interval rounds = ratio_of_means(before->rounds, now->rounds, tail);

	if (boots_suffice(now, before))
		unseen = 1;
	else if (!rounds_suffice(now, before))
		unseen = UNSEEN_BOOT_FACTOR;
	/* A few boots may agree by luck, so the interval is at least as wide as that of the rounds. */
	return (struct interval){ units.median, fmin(units.low, rounds.low) / unseen,
				  fmax(units.high, rounds.high) * unseen };
}

struct interval speed_up_between_boots(const struct result *now, const struct result *before,
				       double tail)
{
	double medians = before->seconds.median / now->seconds.median;
	struct interval means;

	if (!interval_is_known(now->seconds) || !interval_is_known(before->seconds))
		return (struct interval){ .median = medians };
	means = speed_up_between(&now->times, &before->times, tail, UNSEEN_BOOT_FACTOR);
	/* The reader sees the medians, so the ratio is theirs, and the interval must hold it. */
	return (struct interval){ medians, fmin(means.low, medians), fmax(means.high, medians) };
}

struct comparison comparison_find(const struct result *result, enum against against)
{
	const struct result *rival = &result->report->results[result->rival];
	const struct result *peer = NULL;

	if (against == AGAINST_MACHINE && rival != result)
		return (struct comparison){ result, rival,
					    speed_up_between_boots(result, rival, INTERVAL_TAIL) };
	if (against != AGAINST_MACHINE && result->mode != MODE_OFF && !result_equal_mode(result))
		peer = result_peer(result, against == AGAINST_OFF ? MODE_OFF : MODE_STOCK);
	return peer ? comparison_of(result, peer) : (struct comparison){ .result = result };
}

double memory_saved(const struct result *result)
{
	const struct workload *workload = workload_find(result->workload);
	double most = -1;

	if (result_has_number(result, "hvo_saved_bytes"))
		return result_number(result, "hvo_saved_bytes");
	if (!workload || !workload->default_pages)
		return -1;
	/* Without the driver's count, the phase that makes the huge pages shows what HVO saves. */
	for (const char *const *phase = workload->phases; *phase; phase++) {
		const struct result *off = result_peer_at(result, *phase, "off");
		const struct result *own =
			strcmp(*phase, result->phase) ?
				result_peer_at(result, *phase, result->mode_name) :
				result;

		if (own && off &&
		    result_number(own, "saved_bytes") > result_number(off, "saved_bytes"))
			most = fmax(most, result_number(own, "saved_bytes") -
						  result_number(off, "saved_bytes"));
	}
	return most;
}

enum verdict ratio_verdict(struct interval speed_up)
{
	if (!interval_is_known(speed_up))
		return VERDICT_UNCLEAR;
	if (speed_up.low > 1 && speed_up.median > VISIBLE)
		return VERDICT_FASTER;
	if (speed_up.high < 1 && speed_up.median < 1 / VISIBLE)
		return VERDICT_SLOWER;
	return speed_up.low > 1 / MATTERS && speed_up.high < MATTERS ? VERDICT_SAME :
								       VERDICT_UNCLEAR;
}

static double factor_of(double speed_up)
{
	return fmax(speed_up, 1 / speed_up);
}

/* For three significant digits. */
static int decimals_of(double speed_up)
{
	return (factor_of(speed_up) < 9.995) + (factor_of(speed_up) < 99.95);
}

static void print_factor(double speed_up, FILE *stream)
{
	fprintf(stream, "%.*fx %s", decimals_of(speed_up), factor_of(speed_up),
		speed_up < 1 ? "slower" : "faster");
}

char *ratio_text(struct interval speed_up)
{
	double least = fmin(factor_of(speed_up.low), factor_of(speed_up.high));
	double most = fmax(factor_of(speed_up.low), factor_of(speed_up.high));
	struct text text;
	FILE *stream = text_open(&text);

	if (!interval_is_known(speed_up)) {
		fputs("maybe ", stream);
		print_factor(speed_up.median, stream);
	} else if (ratio_verdict(speed_up) == VERDICT_UNCLEAR) {
		print_factor(speed_up.low, stream);
		fputs(" to ", stream);
		print_factor(speed_up.high, stream);
	} else if (ratio_verdict(speed_up) == VERDICT_SAME) {
		fprintf(stream, "no difference (within %.0f%%)", fmax(ceil(100 * (most - 1)), 1));
	} else {
		print_factor(speed_up.median, stream);
		fprintf(stream, " (%.*f-%.*f)", decimals_of(least), least, decimals_of(most), most);
	}
	return text_close(&text);
}

bool comparison_is_withheld(struct comparison comparison)
{
	enum verdict verdict = ratio_verdict(comparison.speed_up);

	return comparison.result->hooks_off && verdict != VERDICT_FASTER &&
	       verdict != VERDICT_SLOWER;
}

char *comparison_text(struct comparison comparison)
{
	return comparison_is_withheld(comparison) ? format_text("hooks off") :
						    ratio_text(comparison.speed_up);
}

static json_t *describe_interval(struct interval interval, bool known)
{
	return json_pack("{s:o?, s:o?, s:o?}", "median", json_real(interval.median), "low",
			 known ? json_real(interval.low) : NULL, "high",
			 known ? json_real(interval.high) : NULL);
}

static json_t *describe_result(const struct result *result)
{
	double saved = memory_saved(result);
	json_t *described =
		json_pack("{s:s, s:o, s:o, s:o?, s:s?}", "mode", result->mode_name, "seconds",
			  describe_interval(result->seconds, interval_is_known(result->seconds)),
			  "ipis", describe_interval(result->ipis, true), "memory_saved_bytes",
			  saved < 0 ? NULL : json_real(saved), "hooks_off", result->hooks_off);

	for (enum setting setting = 0; setting < SETTING_FIRST_OF_WORK; setting++)
		json_object_set_new(described, setting_names[setting],
				    json_string(result->settings[setting]));
	return described;
}

static json_t *describe_comparison(struct comparison comparison, enum against against)
{
	static const char *const against_names[] = { "off", "stock", "machine" };
	static const char *const verdicts[] = { "faster", "slower", "same", "unclear" };
	const struct result *result = comparison.result;
	char *text = comparison_text(comparison);
	json_t *described = json_pack(
		"{s:s, s:s, s:I, s:s, s:o, s:s, s:s, s:o, s:o}", "workload", result->workload,
		"phase", result->phase, "vcpus", result->vcpus, "against", against_names[against],
		"speed_up",
		describe_interval(comparison.speed_up, interval_is_known(comparison.speed_up)),
		"verdict", verdicts[ratio_verdict(comparison.speed_up)], "text", text, "result",
		describe_result(result), "reference", describe_result(comparison.reference));

	for (enum setting setting = SETTING_FIRST_OF_WORK; setting < SETTING_COUNT; setting++)
		json_object_set(described, setting_names[setting],
				json_object_get(result->json, setting_names[setting]) ?:
											json_null());
	free(text);
	return described;
}

json_t *ratios_describe(const struct report *report)
{
	json_t *ratios = json_array();

	for (size_t i = 0; i < report->count; i++) {
		for (enum against against = 0; against < AGAINST_COUNT; against++) {
			struct comparison found = comparison_find(&report->results[i], against);

			if (found.reference)
				json_array_append_new(ratios, describe_comparison(found, against));
		}
	}
	return ratios;
}

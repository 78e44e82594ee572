// SPDX-License-Identifier: GPL-2.0-only
/* Noise comes from a generator with a fixed seed, so each test gives the same counts every time. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench/report/baseline.h"
#include "cli/bench/report/ratio.h"
#include "guest/bench/rounds.h"

#define SIMULATED_RUNS 200

static unsigned short seed[3] = { 1, 2, 3 };

/* A factor whose median is 1, and whose logarithm has that standard deviation. */
static double noise(double deviation)
{
	double radius = sqrt(-2 * log(1 - erand48(seed)));

	return exp(deviation * radius * cos(2 * M_PI * erand48(seed)));
}

Test(interval, matches_the_published_quantiles)
{
	const double values[] = { 9, 2, 7, 4, 5, 6, 3, 8, 1000, 1 };
	struct interval ten = interval_of(values, 10), six = interval_of(values, 6);
	struct interval three = interval_of((const double[]){ 1, M_E, M_E * M_E }, 3);

	cr_assert(ten.low == 2 && ten.median == 5.5 && ten.high == 9);
	cr_assert(six.low == 2 && six.high == 9);
	/* Student's t for two degrees of freedom is 4.303. */
	cr_assert_float_eq(log(three.high), 1 + 4.303 / sqrt(3), 1e-3);
	cr_assert_not(interval_is_known(interval_of(values, 2)));
}

Test(interval, holds_the_true_median_19_times_in_20)
{
	static const size_t counts[] = { 3, 5, 6, 12, 40 };

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		unsigned int missed = 0;

		for (int trial = 0; trial < 2000; trial++) {
			double values[40];
			struct interval interval;

			for (size_t round = 0; round < counts[i]; round++)
				values[round] = noise(0.4);
			interval = interval_of(values, counts[i]);
			missed += interval.low > 1 || interval.high < 1;
		}
		cr_assert(missed > 20 && missed < 125, "%u misses with %zu rounds", missed,
			  counts[i]);
	}
}

Test(interval, pairing_cancels_what_a_round_shares)
{
	const double slow[] = { 1.1, 5.6, 2.2, 33, 4.5, 0.56 }, fast[] = { 1, 5, 2, 30, 4, 0.5 };

	cr_assert_gt(interval_of_ratios(slow, fast, 6).low, 1.09);
}

static uint32_t count_rounds(struct rounds *rounds, double deviation, double seconds_a_round)
{
	uint32_t done = 0;

	rounds_begin(rounds, 0);
	for (; rounds_go_on(rounds, done, MODE_BIT(MODE_PV), done * seconds_a_round); done++)
		rounds_note(rounds, MODE_PV, 1, noise(deviation));
	return done;
}

Test(rounds, end_when_tight_or_out_of_time)
{
	static struct rounds rounds = { .budget = 60 };

	cr_assert_eq(count_rounds(&rounds, 0.001, 1), INTERVAL_FREE_ROUNDS);
	cr_assert_eq(count_rounds(&rounds, 1, 2), 30);
	cr_assert_eq(count_rounds(&rounds, 1, 1000), INTERVAL_MIN_ROUNDS);
	cr_assert_eq(count_rounds(&rounds, 1, 0), ROUNDS_MAX_UNASKED);
	cr_assert_not(rounds_go_on(&rounds, 0, 0, 0));
	rounds.overtime = 240;
	cr_assert_eq(count_rounds(&rounds, 0.2, 3), 20);
	cr_assert_eq(count_rounds(&rounds, 0.001, 20), INTERVAL_FREE_ROUNDS);
	cr_assert_eq(count_rounds(&rounds, 1, 10), 30);
	rounds.wanted = 500;
	cr_assert_eq(count_rounds(&rounds, 0.001, 1), 500);
}

Test(rounds, put_each_mode_in_each_place)
{
	enum mode order[] = { MODE_OFF, MODE_STOCK, MODE_HYPERCALL, MODE_BATCH, MODE_PV };
	unsigned int seen[MODE_COUNT] = { 0 };

	for (int round = 0; round < 100; round++) {
		unsigned int in_round = 0;

		rounds_shuffle(order);
		for (size_t place = 0; place < MODE_COUNT; place++) {
			seen[place] |= MODE_BIT(order[place]);
			in_round |= MODE_BIT(order[place]);
		}
		cr_assert_eq(in_round, ALL_MODES);
	}
	for (size_t place = 0; place < MODE_COUNT; place++)
		cr_assert_eq(seen[place], ALL_MODES);
}

#define MODES_RUN 3

/* The scatter of the rounds in format-1-rounds.json, a real run of short phases on a busy host. */
#define NOISY 0.5
#define QUIET 0.03

/* How simulated runs vary. Each deviation is that of a logarithm. */
struct conditions {
	unsigned int rounds, boots;
	double scatter; /* of each trial */
	double slow_trials, slow_rounds; /* the share that runs on a core 1.6 times as slow */
	double boot_drift; /* shared by all points of a boot */
	double point_drift; /* each point's own, in each boot */
	double all; /* slows every point of the second run */
	double one; /* slows one of its points, of the mode pv */
};

static double core_factor(double slow_share)
{
	return erand48(seed) < slow_share ? 1.6 : 1;
}

/* Adds one boot's rounds to @points, which are the modes of one phase. */
static void simulate_boot(json_t *points[MODES_RUN], struct conditions conditions, int boot,
			  double factor)
{
	double factors[MODES_RUN];

	for (size_t mode = 0; mode < MODES_RUN; mode++)
		factors[mode] = factor * noise(conditions.point_drift);
	factors[MODES_RUN - 1] *= conditions.one ?: 1;
	for (unsigned int round = 0; round < conditions.rounds; round++) {
		double core = core_factor(conditions.slow_rounds);

		for (size_t mode = 0; mode < MODES_RUN; mode++) {
			json_array_append_new(
				json_object_get(points[mode], "samples"),
				json_real(factors[mode] * core * noise(conditions.scatter) *
					  core_factor(conditions.slow_trials)));
			json_array_append_new(json_object_get(points[mode], "boot_samples"),
					      json_integer(boot));
		}
	}
}

static void set_median(json_t *point)
{
	const json_t *samples = json_object_get(point, "samples");
	double seconds[ROUNDS_MAX];

	for (size_t i = 0; i < json_array_size(samples); i++)
		seconds[i] = json_number_value(json_array_get(samples, i));
	json_object_set_new(point, "seconds",
			    json_real(median_of(seconds, json_array_size(samples))));
}

/* A run has 18 points: three vCPU counts, two phases and three modes. */
static void simulate_run(struct report *report, struct conditions conditions)
{
	static const char *const modes[MODES_RUN] = { "off", "stock", "pv" };
	json_t *results = json_array(), *points[2 * MODES_RUN];
	json_t *run = json_pack("{s:i, s:{}, s:o}", "format", 1, "host", "results", results);
	struct error error;

	for (int vcpus = 2; vcpus <= 8; vcpus *= 2) {
		for (size_t i = 0; i < ARRAY_SIZE(points); i++)
			points[i] = json_pack("{s:s, s:s, s:s, s:s, s:s, s:i, s:i, s:[], s:[]}",
					      "kernel", "k", "vmm", "v", "workload", "pool",
					      "phase", i < MODES_RUN ? "grow" : "shrink", "mode",
					      modes[i % MODES_RUN], "vcpus", vcpus, "pages", 1,
					      "samples", "boot_samples");
		for (int boot = 1; boot <= (int)(conditions.boots ?: 1); boot++) {
			double factor = (conditions.all ?: 1) * noise(conditions.boot_drift);
			struct conditions others = conditions;

			others.one = 1;
			simulate_boot(points, vcpus == 2 ? conditions : others, boot, factor);
			simulate_boot(points + MODES_RUN, others, boot, factor);
		}
		for (size_t i = 0; i < ARRAY_SIZE(points); i++) {
			set_median(points[i]);
			json_array_append_new(results, points[i]);
		}
	}
	cr_assert_eq(report_add(report, run, "run", &error), 0, "%s", error.message);
	json_decref(run);
}

/* Of SIMULATED_RUNS pairs of runs. */
struct outcomes {
	unsigned int failed;
	unsigned int silent; /* they passed, and the verdict had no warning */
	unsigned int missed; /* the interval between the runs' first points lacked the truth */
};

static struct outcomes simulate(const char *name, struct conditions conditions)
{
	struct conditions usual = conditions;
	struct outcomes outcomes = { 0 };
	double truth = 1 / (conditions.all ?: 1);

	usual.all = usual.one = 1;
	for (int i = 0; i < SIMULATED_RUNS; i++) {
		struct report baseline = { 0 }, report = { 0 };
		struct interval speed_up;

		simulate_run(&baseline, usual);
		simulate_run(&report, conditions);
		if (baseline_compare(&report, &baseline, 10))
			outcomes.silent += !strstr(report.findings.items[report.findings.count - 1],
						   "NOT JUDGED");
		else
			outcomes.failed++;
		speed_up = speed_up_between_boots(report.results, baseline.results, INTERVAL_TAIL);
		outcomes.missed += speed_up.low > truth || speed_up.high < truth;
		report_free(&baseline);
		report_free(&report);
	}
	cr_log_info("%s: of %d, %u fail, %u pass silently, %u intervals miss", name, SIMULATED_RUNS,
		    outcomes.failed, outcomes.silent, outcomes.missed);
	return outcomes;
}

#define SIMULATE(...)	   simulate(#__VA_ARGS__, (struct conditions){ __VA_ARGS__ })
#define expect_passes(...) cr_expect_leq(SIMULATE(__VA_ARGS__).failed, SIMULATED_RUNS / 20)
#define expect_fails(...)  cr_expect_geq(SIMULATE(__VA_ARGS__).failed, SIMULATED_RUNS * 19 / 20)

Test(baseline, passes_19_reruns_in_20_however_few_and_noisy_the_rounds)
{
	expect_passes(.rounds = 3, .scatter = NOISY);
	expect_passes(.rounds = 12, .scatter = NOISY);
}

Test(baseline, passes_19_reruns_in_20_when_rounds_run_at_two_speeds)
{
	expect_passes(.rounds = 6, .scatter = QUIET, .slow_rounds = 0.5);
	expect_passes(.rounds = 3, .scatter = 0.01, .slow_trials = 0.5);
	expect_passes(.rounds = 3, .boots = 3, .scatter = 0.01, .slow_trials = 0.5);
	expect_passes(.rounds = 6, .scatter = QUIET, .slow_trials = 0.5);
	expect_passes(.rounds = 20, .scatter = QUIET, .slow_trials = 0.2);
}

Test(baseline, passes_19_reruns_in_20_when_boots_differ_by_5_percent)
{
	expect_passes(.rounds = 6, .scatter = QUIET, .boot_drift = 0.05);
	expect_passes(.rounds = 3, .boots = 5, .scatter = QUIET, .boot_drift = 0.05);
	expect_passes(.rounds = 6, .scatter = QUIET, .point_drift = 0.05);
	expect_passes(.rounds = 3, .boots = 5, .scatter = QUIET, .point_drift = 0.05);
}

Test(baseline, fails_when_one_mode_has_slowed)
{
	expect_fails(.rounds = 6, .scatter = QUIET, .boot_drift = 0.05, .one = 1.5);
	expect_fails(.rounds = 3, .boots = 5, .scatter = QUIET, .boot_drift = 0.05, .one = 1.25);
}

Test(baseline, never_passes_doubled_times_in_silence)
{
	cr_expect_eq(SIMULATE(.rounds = 6, .scatter = QUIET, .boot_drift = 0.05, .all = 2).silent,
		     0);
	cr_expect_eq(SIMULATE(.rounds = 3, .scatter = NOISY, .all = 2).silent, 0);
	expect_fails(.rounds = 3, .boots = 5, .scatter = QUIET, .boot_drift = 0.05, .all = 2);
}

/* The rounds of each boot agree closely, so an interval from rounds alone would mostly miss. */
Test(interval, between_machines_allows_for_how_boots_differ)
{
	cr_expect_leq(
		SIMULATE(.rounds = 6, .boots = 4, .scatter = QUIET, .boot_drift = 0.2, .all = 20)
			.missed,
		SIMULATED_RUNS * 7 / 100);
	cr_expect_leq(SIMULATE(.rounds = 6, .scatter = QUIET, .boot_drift = 0.2, .all = 20).missed,
		      SIMULATED_RUNS * 7 / 100);
}

// SPDX-License-Identifier: GPL-2.0-only
/* Noise comes from a generator with a fixed seed, so each test gives the same counts every time. */
#include <criterion/criterion.h>
#include <math.h>
#include <stdlib.h>

#include "cli/bench/report/baseline.h"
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

/* The scatter of the rounds in format-1-rounds.json, a real run of short phases on a busy host. */
static const double noisy[MODE_COUNT] = { 0.6, 0.35, 0.33, 0.77, 0.57 };
static const double quiet[MODE_COUNT] = { 0.15, 0.1, 0.1, 0.15, 0.15 };

/* How a simulated run differs from the usual. */
struct conditions {
	uint32_t rounds; /* or 0, for as many as bench takes by default */
	const double *scatter;
	double round_seconds;
	double host; /* slows the yardstick */
	double all; /* slows every point */
	double one; /* slows one point, in the mode pv */
};

static void simulate_rounds(struct rounds *rounds, struct conditions conditions, double drift,
			    double one)
{
	*rounds = (struct rounds){ .wanted = conditions.rounds, .budget = 60, .overtime = 240 };
	rounds_begin(rounds, 0);
	for (uint32_t done = 0;
	     rounds_go_on(rounds, done, ALL_MODES, (done + 1) * conditions.round_seconds); done++)
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			for (size_t phase = 0; phase < 2; phase++)
				rounds_note(rounds, mode, phase,
					    drift * conditions.all *
						    noise(conditions.scatter[mode]) *
						    (mode == MODE_PV && !phase ? one : 1));
}

static json_t *make_point(int vcpus, const char *phase, enum mode mode,
			  const struct point_times *times, double yardstick)
{
	json_t *samples = json_array();

	for (size_t round = 0; round < times->count; round++)
		json_array_append_new(samples, json_real(times->seconds[round]));
	return json_pack("{s:s, s:s, s:s, s:s, s:s, s:i, s:i, s:f, s:o, s:f}", "kernel", "k", "vmm",
			 "v", "workload", "pool", "phase", phase, "mode", mode_names[mode], "vcpus",
			 vcpus, "pages", 1, "seconds", median_of(times->seconds, times->count),
			 "samples", samples, "yardstick_seconds", yardstick);
}

/* The 30 points of a default run in the lab: three boots, each with a drift of its own. */
static void simulate_run(struct report *report, struct conditions conditions)
{
	json_t *results = json_array();
	json_t *run = json_pack("{s:i, s:{s:b}, s:o}", "format", 1, "host", "lab", true, "results",
				results);
	static struct rounds rounds;
	struct error error;

	for (int vcpus = 2; vcpus <= 8; vcpus *= 2) {
		simulate_rounds(&rounds, conditions, noise(0.05), vcpus == 2 ? conditions.one : 1);
		for (enum mode mode = 0; mode < MODE_COUNT; mode++)
			for (size_t phase = 0; phase < 2; phase++)
				json_array_append_new(results,
						      make_point(vcpus, phase ? "shrink" : "grow",
								 mode, &rounds.times[mode][phase],
								 conditions.host * noise(0.05)));
	}
	cr_assert_eq(report_add(report, run, "run", &error), 0, "%s", error.message);
	json_decref(run);
}

static unsigned int count_failures(struct conditions conditions)
{
	unsigned int failures = 0;

	for (int i = 0; i < SIMULATED_RUNS; i++) {
		struct report baseline = { 0 }, report = { 0 };

		simulate_run(&baseline, (struct conditions){ conditions.rounds, conditions.scatter,
							     conditions.round_seconds, 1, 1, 1 });
		simulate_run(&report, conditions);
		failures += !baseline_compare(&report, &baseline, 10);
		report_free(&baseline);
		report_free(&report);
	}
	cr_log_info("%u of %d runs fail", failures, SIMULATED_RUNS);
	return failures;
}

#define assert_passes(...) \
	cr_expect_leq(count_failures((struct conditions){ __VA_ARGS__ }), SIMULATED_RUNS / 20)
#define assert_fails(...) \
	cr_expect_geq(count_failures((struct conditions){ __VA_ARGS__ }), SIMULATED_RUNS * 19 / 20)

Test(baseline, passes_19_reruns_in_20_however_few_and_noisy_the_rounds)
{
	assert_passes(3, noisy, 1, 1, 1, 1);
	assert_passes(8, noisy, 1, 1, 1, 1);
	assert_passes(0, noisy, 3, 1, 1, 1);
	assert_passes(0, quiet, 17, 1, 1, 1);
}

Test(baseline, passes_on_a_host_that_is_twice_as_busy)
{
	assert_passes(6, quiet, 1, 2, 2, 1);
	assert_passes(6, quiet, 1, 2, 2.2, 1);
}

/* A round of the noisy run took 2 s. One of the default size at 16 vCPUs takes 17 s in the lab. */
Test(baseline, fails_when_one_time_of_a_default_run_has_doubled)
{
	assert_fails(0, noisy, 3, 1.02, 1, 2);
	assert_fails(0, quiet, 17, 1.02, 1, 2);
	assert_fails(0, quiet, 3, 1.4, 1, 2);
}

Test(baseline, fails_when_all_times_of_a_short_noisy_run_have_doubled)
{
	assert_fails(6, noisy, 1, 1.02, 2, 1);
}

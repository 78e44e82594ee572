// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <criterion/redirect.h>
#include <stdlib.h>
#include <string.h>

#include "cli/bench/samples.h"
#include "shared/lib/strings.h"

static struct samples events;
static struct progress progress;
static json_t *results;

static void start(void)
{
	cr_redirect_stderr();
	progress = (struct progress){ .boot_count = 1, .experiment_count = 1, .rounds = 3 };
	progress_begin_boot(&progress, "test", 0);
	events = (struct samples){ .progress = &progress,
				   .rounds = 3,
				   .setting = json_pack("{s:i}", "vcpus", 4) };
	results = json_array();
}

static void finish(void)
{
	samples_free(&events);
	json_decref(results);
}

TestSuite(summary, .init = start, .fini = finish);

static void feed(const char *text)
{
	samples_take(&events, text, strlen(text));
}

/* @members is more JSON, with a comma before each member. */
static void feed_event(const char *event, int round, const char *members)
{
	char *line = format_text(
		"{\"event\":\"%s\",\"workload\":\"demote\",\"mode\":\"pv\",\"experiment\":0,\"round\":%d%s",
		event, round, members);

	/* A line may arrive in pieces. */
	feed(line);
	feed("}\n");
	free(line);
}

static void feed_sample(int round, double seconds, const char *figures)
{
	char *members = format_text(",\"phase\":\"demote\",\"pages\":512,\"seconds\":%e%s", seconds,
				    figures);

	feed_event("sample", round, members);
	free(members);
}

static size_t summarise(const char *failure)
{
	struct experiment experiment = { workload_find("demote"), 500, 0, MODE_BIT(MODE_PV), 0 };

	events.failure = failure;
	return samples_summarise(&events, 1, &experiment, 0, results);
}

static json_t *member(const char *key)
{
	return json_object_get(json_array_get(results, 0), key);
}

Test(summary, the_warm_up_stays_out_of_the_medians)
{
	feed_sample(0, 90, ",\"ipis\":9000");
	feed_sample(1, 3, ",\"ipis\":7");
	feed_sample(2, 1, ",\"ipis\":100");
	feed_sample(3, 2, ",\"ipis\":5");

	cr_assert_eq(summarise("lost"), 0);
	cr_assert_float_eq(json_real_value(member("seconds")), 2, 1e-12);
	cr_assert_float_eq(json_real_value(member("warm_up_seconds")), 90, 1e-12);
	cr_assert_eq(json_integer_value(member("ipis")), 7);
	cr_assert_eq(json_integer_value(member("pages")), 512);
	cr_assert_eq(json_array_size(member("samples")), 3);
}

Test(summary, rates_get_the_harmonic_mean)
{
	feed_sample(1, 1, ",\"faults_per_second\":1.0");
	feed_sample(2, 1, ",\"faults_per_second\":4.0");
	feed_sample(3, 1, ",\"faults_per_second\":4.0");

	summarise("lost");
	cr_assert_float_eq(json_real_value(member("faults_per_second")), 2, 1e-12);
}

Test(summary, a_point_with_rounds_missing_has_failed)
{
	feed_sample(1, 1, "");

	cr_assert_eq(summarise("the guest crashed"), 1);
	cr_assert_str_eq(json_string_value(member("error")), "the guest crashed");
	cr_assert(json_is_null(member("seconds")));
	cr_assert_eq(json_array_size(member("samples")), 1);
}

Test(summary, an_interrupted_point_keeps_its_rounds)
{
	feed_sample(1, 1, "");
	feed_sample(2, 2, "");

	cr_assert_eq(summarise(NULL), 0);
	cr_assert_float_eq(json_real_value(member("seconds")), 1.5, 1e-12);
}

Test(summary, an_interrupted_point_without_rounds_is_left_out)
{
	feed_sample(0, 1, "");

	cr_assert_eq(summarise(NULL), 0);
	cr_assert_eq(json_array_size(results), 0);
}

Test(summary, the_guest_may_choose_the_number_of_rounds)
{
	events.rounds = 0;
	for (int round = 1; round <= 6; round++)
		feed_sample(round, round, ",\"ci_low\":-1");
	feed_event("end", 6, "");

	cr_assert_eq(summarise("lost"), 0);
	cr_assert_float_eq(json_real_value(member("ci_low")), 1, 1e-12);
	cr_assert_float_eq(json_real_value(member("ci_high")), 6, 1e-12);
}

Test(summary, a_point_fails_if_the_guest_chose_the_rounds_and_never_reported_their_end)
{
	events.rounds = 0;
	for (int round = 1; round <= 6; round++)
		feed_sample(round, round, "");

	cr_assert_eq(summarise("the guest crashed"), 1);
	cr_assert(json_is_null(member("ci_low")));
}

Test(summary, a_time_out_keeps_the_finished_rounds_unless_their_number_was_given)
{
	events.rounds = 0;
	events.timed_out = true;
	feed_sample(0, 9, "");
	cr_assert_eq(summarise("the guest timed out"), 1);

	json_array_clear(results);
	feed_sample(1, 1, "");
	feed_sample(2, 2, "");
	cr_assert_eq(summarise("the guest timed out"), 0);
	cr_assert_float_eq(json_real_value(member("seconds")), 1.5, 1e-12);

	events.rounds = 3;
	cr_assert_eq(summarise("the guest timed out"), 1);
}

Test(summary, a_phase_that_the_kernel_lacks_is_left_out)
{
	feed_event("end", 3, "");

	cr_assert_eq(summarise("no samples"), 0);
	cr_assert_eq(json_array_size(results), 0);
}

Test(summary, the_guests_own_failure_is_the_cause)
{
	feed_event("failure", 0, ",\"error\":\"too fragmented\"");

	cr_assert_eq(summarise("no samples"), 1);
	cr_assert_str_eq(json_string_value(member("error")), "too fragmented");
}

Test(summary, hooks_that_did_not_start_are_recorded)
{
	feed_event("hooks", 0, ",\"state\":\"off: unchecked\"");
	feed_sample(1, 1, "");

	cr_assert_eq(summarise(NULL), 0);
	cr_assert_str_eq(json_string_value(member("hvo_hooks")), "off: unchecked");
}

Test(summary, hooks_that_were_off_in_any_round_count_as_off)
{
	feed_event("hooks", 1, ",\"state\":\"on\"");
	feed_event("hooks", 2, ",\"state\":\"off: a livepatch\"");
	feed_event("hooks", 3, ",\"state\":\"on\"");
	feed_sample(1, 1, "");

	cr_assert_eq(summarise(NULL), 0);
	cr_assert_str_eq(json_string_value(member("hvo_hooks")), "off: a livepatch");
}

Test(summary, the_guest_cannot_change_what_the_host_set)
{
	feed_sample(1, 1, ",\"vcpus\":252");

	summarise(NULL);
	cr_assert_eq(json_integer_value(member("vcpus")), 4);
}

Test(summary, a_garbled_line_costs_only_itself)
{
	static char endless[3 * EVENT_MAX_LINE];

	memset(endless, '[', sizeof(endless) - 1);
	feed(endless);
	feed("\n7\n{\"event\":\"sample\"}\n");
	feed_sample(1, 1, "");

	cr_assert(events.garbled);
	cr_assert_eq(json_array_size(events.trials), 1);
}

/* Two boots, of which the second has @rounds of its three. */
static size_t summarise_two_boots(int rounds)
{
	struct experiment experiment = { workload_find("demote"), 500, 0, MODE_BIT(MODE_PV), 0 };
	struct samples boots[2];
	size_t failed;

	for (int round = 0; round <= 3; round++)
		feed_sample(round, 1, "");
	boots[0] = events;
	events.trials = NULL;
	events.failure = "the guest crashed";
	for (int round = 0; round <= rounds; round++)
		feed_sample(round, 3, "");
	boots[1] = events;
	failed = samples_summarise(boots, 2, &experiment, 0, results);
	json_decref(boots[0].trials);
	return failed;
}

Test(summary, several_boots_give_one_result_that_names_the_boot_of_each_round)
{
	json_t *expected = json_pack("[i, i, i, i, i, i]", 1, 1, 1, 2, 2, 2);

	cr_assert_eq(summarise_two_boots(3), 0);
	cr_assert_eq(json_array_size(results), 1);
	cr_assert(json_equal(member("boot_samples"), expected));
	cr_assert_float_eq(json_real_value(member("seconds")), 2, 1e-12);
	json_decref(expected);
}

Test(summary, the_rounds_of_one_boot_do_not_make_up_for_those_that_another_lacks)
{
	cr_assert_eq(summarise_two_boots(2), 1);
	cr_assert_str_eq(json_string_value(member("error")), "the guest crashed");
}

Test(summary, the_time_left_covers_later_rounds_experiments_and_boots)
{
	const struct workload *pool = workload_find("pool");

	progress = (struct progress){ .boot_count = 2, .experiment_count = 2, .rounds = 3 };
	progress_begin_boot(&progress, "test", 0);
	progress_show(&progress, pool, 0, 0, 5);
	cr_assert_float_eq(progress_seconds_left(&progress, 5), 0, 1e-9);
	progress_show(&progress, pool, 0, 1, 15);
	cr_assert_float_eq(progress_seconds_left(&progress, 15), 70 + 85, 1e-9);
	progress_begin_boot(&progress, "test", 100);
	cr_assert_float_eq(progress_seconds_left(&progress, 110), 90, 1e-9);
}

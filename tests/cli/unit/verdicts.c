// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>
#include <stdlib.h>

#include "cli/bench/collect/verdicts.h"
#include "shared/lib/strings.h"

static bool passes(verdict_function *judge, json_t *findings)
{
	struct text text;
	bool passed = judge(findings, text_open(&text));

	free(text_close(&text));
	json_decref(findings);
	return passed;
}

static bool driver_passes(int spinning, int halted, int hypercalls, int halted_in_control)
{
	return passes(verdict_on_driver,
		      json_pack("{s:{s:i, s:i, s:i, s:i}, s:{s:i, s:i}}", "flushed", "reads", 100,
				"stale_spinning", spinning, "stale_halted", halted, "hypercalls",
				hypercalls, "control", "stale_spinning", 50, "stale_halted",
				halted_in_control));
}

Test(verdicts, the_driver_needs_hypercalls_no_stale_read_and_a_control_that_has_some)
{
	cr_expect(driver_passes(0, 0, 9, 50));
	cr_expect_not(driver_passes(1, 0, 9, 50));
	cr_expect_not(driver_passes(0, 1, 9, 50));
	cr_expect_not(driver_passes(0, 0, 0, 50));
	cr_expect_not(driver_passes(0, 0, 9, 0));
}

static bool host_module_passes(const char *transport)
{
	return passes(verdict_on_host_module,
		      json_pack("{s:s, s:{s:i, s:i}, s:{s:i}}", "transport", transport, "flushed",
				"reads", 100, "hypercalls", 9, "control", "stale_halted", 50));
}

Test(verdicts, the_host_module_gets_no_credit_for_another_transport)
{
	cr_expect(host_module_passes("kvm"));
	cr_expect_not(host_module_passes("pvflush"));
}

static bool engines_pass(const char *chosen, int stale, int stale_in_control)
{
	return passes(verdict_on_engines,
		      json_pack("{s:{s:{s:s, s:[{s:s, s:i, s:i}], s:{s:i}}}}", "host", "kvm",
				"engine", chosen, "engines", "name", "lazy", "reads", 100, "stale",
				stale, "control", "stale", stale_in_control));
}

Test(verdicts, the_chosen_engine_needs_no_stale_read_and_a_control_that_has_some)
{
	cr_expect(engines_pass("lazy", 0, 50));
	cr_expect_not(engines_pass("lazy", 1, 50));
	cr_expect_not(engines_pass("lazy", 0, 0));
	cr_expect_not(engines_pass("none", 0, 50));
}

static bool benchmark_passes(const char *hooks, const char *error)
{
	return passes(verdict_on_benchmark,
		      json_pack("{s:[{s:s}, {s:s, s:s, s:s*}]}", "results", "mode", "stock", "mode",
				"pv", "hvo_hooks", hooks, "error", error));
}

Test(verdicts, the_benchmark_needs_the_hooks_on_and_no_failed_point)
{
	cr_expect(benchmark_passes("on", NULL));
	cr_expect_not(benchmark_passes("off: this kernel is unchecked", NULL));
	cr_expect_not(benchmark_passes("on", "the guest crashed"));
}

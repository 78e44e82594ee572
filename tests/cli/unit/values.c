// SPDX-License-Identifier: GPL-2.0-only
#include <criterion/criterion.h>

#include "shared/lib/values.h"

static struct error error;

#define STATUS_OF(call) ((call) ? error.status : STATUS_OK)

Test(values, times_take_the_units_of_timeout)
{
	const struct {
		const char *text;
		double seconds;
	} cases[] = { { "90", 90 },    { " 90s ", 90 }, { "1.5m", 90 },
		      { "2 H", 7200 }, { "1d", 86400 }, { "0", 0 } };

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++) {
		double seconds = -1;

		cr_assert_eq(STATUS_OF(value_seconds("--timeout", cases[i].text, &seconds, &error)),
			     STATUS_OK);
		cr_assert_float_eq(seconds, cases[i].seconds, 1e-9, "%s", cases[i].text);
	}
}

Test(values, other_times_are_refused)
{
	const char *cases[] = { "", "s", "-1", "nan", "inf", "1,5", "5ms", "1e30" };
	double seconds;

	for (size_t i = 0; i < sizeof(cases) / sizeof(cases[0]); i++)
		cr_assert_eq(STATUS_OF(value_seconds("--timeout", cases[i], &seconds, &error)),
			     STATUS_USAGE, "%s", cases[i]);
}

Test(values, counts_are_decimal_and_within_their_bounds)
{
	const char *refused[] = { "", "0", "65", "-1", "2.5", "4x", "0x10", "4294967300" };
	uint32_t count = 0;

	cr_assert_eq(STATUS_OF(value_count("--cpus", " 010\n", 1, 64, &count, &error)), STATUS_OK);
	for (size_t i = 0; i < sizeof(refused) / sizeof(refused[0]); i++)
		cr_assert_eq(STATUS_OF(value_count("--cpus", refused[i], 1, 64, &count, &error)),
			     STATUS_USAGE, "%s", refused[i]);
	cr_assert_eq(count, 10);
}

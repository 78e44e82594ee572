// SPDX-License-Identifier: GPL-2.0-only
/* Times are skewed, and noise multiplies them, so means and variances are those of logarithms. */
#include "shared/lib/interval.h"

#define MATHLIB_STANDALONE
#include <Rmath.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/clock.h"
#include "shared/lib/strings.h"

#define TRIMMED	  8 /* one in this many rounds is set aside, at each end */
#define MAX_REACH 100 /* of an interval from its middle, as a logarithm */

static double *sorted_copy(const double *values, size_t count)
{
	double *sorted =
		memcpy(checked(calloc(count, sizeof(*sorted))), values, count * sizeof(*sorted));

	qsort(sorted, count, sizeof(*sorted), compare_doubles);
	return sorted;
}

double median_of(const double *values, size_t count)
{
	double *sorted = sorted_copy(values, count);
	double median = sorted[(count - 1) / 2] / 2 + sorted[count / 2] / 2;

	free(sorted);
	return median;
}

static double mean_logarithm(const double *values, size_t count)
{
	double sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += log(values[i]);
	return sum / (double)count;
}

/* The sum of the squared distances of the logarithms from their mean. */
static double sum_of_squares(const double *values, size_t count)
{
	double mean = mean_logarithm(values, count), sum = 0;

	for (size_t i = 0; i < count; i++)
		sum += pow(log(values[i]) - mean, 2);
	return sum;
}

struct interval interval_of(const double *values, size_t count)
{
	struct interval interval = { 0 };
	double rounds = (double)count;
	double *sorted;

	if (!count)
		return interval;
	sorted = sorted_copy(values, count);
	interval.median = median_of(sorted, count);

	if (count >= INTERVAL_FREE_ROUNDS) {
		/* The sign test: each round is below the true median with a chance of one half. */
		size_t outside = (size_t)qbinom(INTERVAL_TAIL, rounds, 0.5, true, false) - 1;

		interval.low = sorted[outside];
		interval.high = sorted[count - 1 - outside];
	} else if (count >= INTERVAL_MIN_ROUNDS) {
		/* Student's interval: even the whole range of so few rounds misses too often. */
		double mean = mean_logarithm(values, count);
		double reach = qt(INTERVAL_TAIL, rounds - 1, false, false) *
			       sqrt(sum_of_squares(values, count) / (rounds - 1) / rounds);

		/* Rounding must not leave the median of equal values outside. */
		interval.low = fmin(exp(mean - reach), interval.median);
		interval.high = fmax(exp(mean + reach), interval.median);
	}
	free(sorted);
	return interval;
}

struct interval interval_of_ratios(const double *dividends, const double *divisors, size_t count)
{
	double *ratios = checked(calloc(count + 1, sizeof(*ratios)));
	struct interval interval;

	for (size_t i = 0; i < count; i++)
		ratios[i] = dividends[i] / divisors[i];
	interval = interval_of(ratios, count);
	free(ratios);
	return interval;
}

/* Yuen's method: the variance of a trimmed mean follows from that of the clamped values. */
struct scatter scatter_of(const double *values, size_t count)
{
	double *sorted = sorted_copy(values, count);
	size_t cut = count / TRIMMED, kept = count - 2 * cut;
	struct scatter scatter = {
		.mean = mean_logarithm(sorted + cut, kept),
		.freedom = (double)kept - 1,
	};

	for (size_t i = 0; i < cut; i++) {
		sorted[i] = sorted[cut];
		sorted[count - 1 - i] = sorted[count - 1 - cut];
	}
	scatter.variance = sum_of_squares(sorted, count) / ((double)kept * scatter.freedom);
	free(sorted);
	return scatter;
}

struct interval interval_between(struct scatter dividend, struct scatter divisor, double tail)
{
	double change = dividend.mean - divisor.mean;
	double variance = dividend.variance + divisor.variance;
	double freedom = pow(variance, 2) / (pow(dividend.variance, 2) / dividend.freedom +
					     pow(divisor.variance, 2) / divisor.freedom);
	double reach = variance > 0 ? qt(tail, freedom, false, false) * sqrt(variance) : 0;

	/* An end must stay finite and above zero. */
	reach = fmin(reach, MAX_REACH);
	return (struct interval){ exp(change), exp(change - reach), exp(change + reach) };
}

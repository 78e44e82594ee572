/* SPDX-License-Identifier: GPL-2.0-only */
/* What a few noisy rounds do and do not show. All values are above zero. */
#ifndef SHARED_LIB_INTERVAL_H
#define SHARED_LIB_INTERVAL_H

#include <stdbool.h>
#include <stddef.h>

#define INTERVAL_MIN_ROUNDS 3
/* From this many rounds on, an interval assumes nothing about how they are distributed. */
#define INTERVAL_FREE_ROUNDS 6

/* A median, and its 95% confidence interval. With too few rounds, both ends are zero. */
struct interval {
	double median;
	double low;
	double high;
};

/* Of at least one value. These may be of any sign. */
double median_of(const double *values, size_t count);

struct interval interval_of(const double *values, size_t count);
/* Of dividends[i] / divisors[i]: what slows both halves of a round cancels out. */
struct interval interval_of_ratios(const double *dividends, const double *divisors, size_t count);

static inline bool interval_is_known(struct interval interval)
{
	return interval.low > 0;
}

/* How the logarithms of some rounds lie, once the highest and lowest eighth are set aside. */
struct scatter {
	double mean;
	double variance; /* of that mean */
	double freedom; /* the degrees of freedom of the variance */
};

/* @count is at least INTERVAL_MIN_ROUNDS. */
struct scatter scatter_of(const double *values, size_t count);
/* The number of standard errors that noise exceeds with the probability @chance. */
double scatter_quantile(double chance, double freedom);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Medians and confidence intervals of a few noisy measurements, one for each round of a benchmark.
 * Every value must be above zero, except for median_of(). No function changes its input.
 */
#ifndef SHARED_LIB_INTERVAL_H
#define SHARED_LIB_INTERVAL_H

#include <stdbool.h>
#include <stddef.h>

/* The chance that the true median lies beyond one end of a 95% interval. */
#define INTERVAL_TAIL	    0.025
#define INTERVAL_MIN_ROUNDS 3
/* From this many rounds on, an interval assumes nothing about how they are distributed. */
#define INTERVAL_FREE_ROUNDS 6

/* A median, and its 95% confidence interval. With too few rounds, both ends are zero. */
struct interval {
	double median;
	double low;
	double high;
};

/* @count is at least 1. The values may have any sign. */
double median_of(const double *values, size_t count);

struct interval interval_of(const double *values, size_t count);
/* The interval of dividends[i] / divisors[i], in which whatever slows a whole round cancels out. */
struct interval interval_of_ratios(const double *dividends, const double *divisors, size_t count);

static inline bool interval_is_known(struct interval interval)
{
	return interval.low > 0;
}

/* The mean of the logarithms of some rounds, without the highest and the lowest eighth. */
struct scatter {
	double mean;
	double variance; /* of that mean */
	double freedom; /* the degrees of freedom of the variance */
};

/* @count is at least INTERVAL_MIN_ROUNDS. */
struct scatter scatter_of(const double *values, size_t count);
/*
 * The factor between two independent samples, by Welch's method. The true factor lies beyond each
 * end of the interval with the chance @tail.
 */
struct interval interval_between(struct scatter dividend, struct scatter divisor, double tail);

#endif

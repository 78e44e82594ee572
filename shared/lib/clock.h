/* SPDX-License-Identifier: GPL-2.0-only */
/* Measuring times, and sorting them. */
#ifndef SHARED_LIB_CLOCK_H
#define SHARED_LIB_CLOCK_H

#include <time.h>

/* Seconds since an arbitrary moment. Setting the date does not affect this clock. */
static inline double clock_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

/* For qsort(), to find the median of times. */
static inline int compare_doubles(const void *left, const void *right)
{
	double one = *(const double *)left, other = *(const double *)right;

	return (one > other) - (one < other);
}

#endif

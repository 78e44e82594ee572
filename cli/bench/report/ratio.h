/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Ratios of two results' times, their intervals, and the words for them. Every ratio here is a
 * speed-up: above 1 is faster. The words always say "faster" or "slower", with a factor above 1.
 */
#ifndef CLI_BENCH_REPORT_RATIO_H
#define CLI_BENCH_REPORT_RATIO_H

#include "cli/bench/report/report.h"

/*
 * With too few boots to measure how far boots differ, a time is taken to differ by up to this
 * factor. A busy host, or a slow core of a hybrid CPU, can do that to every round of a boot.
 */
#define UNSEEN_BOOT_FACTOR 2

enum verdict {
	VERDICT_FASTER,
	VERDICT_SLOWER,
	VERDICT_SAME, /* the interval rules out a difference that matters */
	VERDICT_UNCLEAR
};

/* What a result is compared with: a mode of the same boots, or the same work on another machine. */
enum against {
	AGAINST_OFF,
	AGAINST_STOCK,
	AGAINST_MACHINE,
	AGAINST_COUNT
};

struct comparison {
	const struct result *result;
	const struct result *reference; /* NULL if there is nothing to compare with */
	struct interval speed_up; /* with too few rounds it has no interval */
};

/* @reference is from the same boots as @result, so the two are paired. */
struct comparison comparison_of(const struct result *result, const struct result *reference);
/* The other machine is the result's rival: see struct result. */
struct comparison comparison_find(const struct result *result, enum against against);
/* The memory that @result saves against the mode off, in bytes; negative if that is unknown. */
double memory_saved(const struct result *result);

/* Whether the two have enough boots, and rounds, to show how far boots differ. */
bool boots_suffice(const struct times *one, const struct times *other);
/*
 * How many times smaller @now is than @before, which comes from other boots. The truth lies beyond
 * each end of the interval with the chance @tail. Unless boots_suffice(), each end is moved out by
 * the factor @unseen, or with very few rounds by UNSEEN_BOOT_FACTOR.
 */
struct interval speed_up_between(const struct times *now, const struct times *before, double tail,
				 double unseen);
/* The same for the times of two results, around the ratio of their medians. */
struct interval speed_up_between_boots(const struct result *now, const struct result *before,
				       double tail);

enum verdict ratio_verdict(struct interval speed_up);
/* Such as "12.0x faster (11.2-13.1)", or if unclear "1.30x slower to 1.10x faster"; to be freed. */
char *ratio_text(struct interval speed_up);
/* With the hooks off, "no difference" would read as a verdict on batching, which did not run. */
bool comparison_is_withheld(struct comparison comparison);
/* As ratio_text(), but "hooks off" if comparison_is_withheld(). */
char *comparison_text(struct comparison comparison);

/* Every comparison of the report, as the array that --ratios saves. */
json_t *ratios_describe(const struct report *report);

#endif

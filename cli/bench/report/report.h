/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A report holds the results of one or more runs, checked and indexed for tables, answers and
 * charts. A result is one phase of a workload, in one mode and one setting. Saved files are not
 * trusted, and those of every release must open. docs/measure.md describes them.
 */
#ifndef CLI_BENCH_REPORT_REPORT_H
#define CLI_BENCH_REPORT_REPORT_H

#include <jansson.h>

#include "shared/lib/error.h"
#include "shared/lib/interval.h"
#include "shared/lib/strings.h"

#define RESULTS_FORMAT 1

/* Joins the parts of a key, under which a JSON object serves as a hash table. */
#define KEY_SEPARATOR "\x1f"

/* What tells one measurement's setting from another's, besides workload, phase, vCPUs and mode. */
enum setting {
	SETTING_HOST,
	SETTING_RUN,
	SETTING_TIMES,
	SETTING_KERNEL,
	SETTING_VMM,
	SETTING_LAB_OPTIONS,
	SETTING_ENGINE,
	SETTING_INIT_ON_ALLOC,
	SETTING_HELD,
	SETTING_PAGES,
	SETTING_COMMAND,
	SETTING_SETUP,
	SETTING_TEARDOWN,
	SETTING_COUNT
};

extern const char *const setting_names[SETTING_COUNT];

/* A value for each round, in their order. */
struct per_round {
	double *values;
	size_t count;
};

struct result {
	json_t *json;
	json_t *host;
	char *settings[SETTING_COUNT]; /* as text; "-" where unknown */
	char *settings_key; /* a key: the workload and all settings */
	const char *workload;
	const char *phase;
	const char *mode;
	json_int_t vcpus;
	bool emulated;
	const char *hooks_off; /* NULL, or "off: " and why the driver did not batch in this mode */
	bool interrupted; /* its run did not finish */
	const char *error; /* NULL unless the point failed; the members below are then zero */

	struct interval seconds, ipis;
	struct interval range; /* of the rounds' times */
	struct per_round times;
	struct per_round ipi_counts, fallback_counts; /* each plus one, so as to be above zero */

	char *change; /* of its time against a baseline, in words; or NULL */
	bool regressed;
};

struct report {
	json_t *runs; /* an array of whole files */
	struct strings run_names;
	struct result *results;
	size_t count;
	json_t *workloads; /* for each workload, an array of indexes into @results */
	json_t *places; /* the index in @results of each result, by its key */
	json_t *members; /* the set of the JSON member names that any result has */
	bool repeats_host; /* two runs share a host, so only SETTING_RUN tells them apart */

	struct strings warnings; /* about whole runs */
	struct strings comparison; /* with a baseline: findings, and last the verdict */
	bool comparison_failed;
};

/* A zeroed report is empty. Both add one run to it; @name stands for the run in messages. */
int report_add(struct report *report, json_t *run, const char *name, struct error *error);
int report_load(struct report *report, const char *path, struct error *error);
void report_free(struct report *report);

/*
 * The result from the same boot and work as @result, with this @phase and @mode. NULL if there is
 * none, if it is @result itself, or if either has failed.
 */
const struct result *report_peer(const struct report *report, const struct result *result,
				 const char *phase, const char *mode);
/* The ratio of two times, paired round by round. With too few rounds it has no interval. */
struct interval results_ratio(const struct result *dividend, const struct result *divisor);
/* False only if the ratio has an interval, and that interval holds 1 or the ratio rounds to 1. */
bool ratio_differs(struct interval ratio);
/* "12.0x (11.2-13.1)" or "no difference", to be freed. */
char *ratio_text(struct interval ratio);

/* For @saved, one result in JSON: NULL, or "off: " and why the driver's hugetlb hooks were off. */
const char *hooks_off_state(const json_t *saved);

/* A member of the result: 0 or "" if it has none of that type. */
double result_number(const struct result *result, const char *key);
const char *result_text(const struct result *result, const char *key);
/* A member as text, to be freed; "-" if there is none. Equal numbers give equal text. */
char *member_text(const json_t *object, const char *key);

/* True if two results differ in nothing but vCPUs and mode. */
bool results_in_one_curve(const struct result *one, const struct result *other);

/* For text from a file: prints one line, with '?' for each character that a terminal would act on. */
PRINTF_LIKE(2) void print_untrusted(FILE *stream, const char *format, ...);
/* print_untrusted() for each of @lines, with a newline after each. */
void print_untrusted_lines(FILE *stream, const struct strings *lines);

#endif

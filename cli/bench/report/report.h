/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A report holds the results of one or more runs, checked and indexed for tables, answers and
 * charts. A result is one phase of a workload, in one mode and one setting. Saved files are not
 * trusted, and those of every release must open. docs/pvflush.1 describes them.
 */
#ifndef CLI_BENCH_REPORT_REPORT_H
#define CLI_BENCH_REPORT_REPORT_H

#include <jansson.h>

#include "cli/json_members.h"
#include "shared/lib/error.h"
#include "shared/lib/interval.h"
#include "shared/lib/strings.h"
#include "shared/protocol/catalogue.h"

#define RESULTS_FORMAT 1

/*
 * What tells one measurement's setting from another's, besides workload, phase, vCPUs and mode.
 * Those before SETTING_FIRST_OF_WORK describe the machine, and the others the work that it did.
 */
enum setting {
	SETTING_HOST,
	SETTING_RUN,
	SETTING_TIMES,
	SETTING_KERNEL,
	SETTING_VMM,
	SETTING_LAB_OPTIONS,
	SETTING_TRANSPORT,
	SETTING_ENGINE,
	SETTING_INIT_ON_ALLOC,
	SETTING_HELD,
	SETTING_FIRST_OF_WORK = SETTING_HELD,
	SETTING_PAGES,
	SETTING_COMMAND,
	SETTING_SETUP,
	SETTING_TEARDOWN,
	SETTING_COUNT
};

extern const char *const setting_names[SETTING_COUNT];

struct series {
	double *values;
	size_t count;
};

/* An empty series that can take @count values. The caller frees them. */
struct series series_with_room(size_t count);

/*
 * The rounds of one boot share its luck, so they cannot show how far another boot would differ.
 * With enough boots for an interval, @units therefore has the median of each boot, and @by_boot is
 * set. Otherwise it is a copy of @rounds.
 */
struct times {
	struct series rounds, units;
	bool by_boot;
};

void times_free(struct times *times);

struct result {
	const struct report *report; /* which holds it */
	json_t *json;
	json_t *host;
	char *settings[SETTING_COUNT]; /* as text; "-" where unknown */
	char *settings_key; /* the workload and all settings, as one text */
	const char *workload;
	const char *phase;
	const char *mode_name;
	enum mode mode; /* MODE_COUNT if this release does not know the name */
	json_int_t vcpus;
	bool emulated;
	const char *hooks_off; /* NULL, or "off: " and why the driver did not batch in this mode */
	bool interrupted; /* its run did not finish */
	const char *error; /* NULL unless the point failed; the members below are then zero */

	struct times times;
	struct interval seconds, ipis, fallbacks;
	struct interval range; /* of the units of @times */
	/*
	 * The index of the result from another machine or run that this one is compared with, or its
	 * own. That is the first with the same kernel and VMM, or else the first with the same work.
	 * A result that failed has no rival, and is none.
	 */
	size_t rival;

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
	json_t *points; /* for each workload, phase, mode and vCPU count, an array of indexes */
	json_t *firsts; /* the index of the first result of each kind, for finding rivals */
	json_t *members; /* the set of the JSON member names that any result has */
	bool repeats_host; /* two runs share a host, so only SETTING_RUN tells them apart */

	struct strings warnings; /* about whole runs */
	struct strings findings; /* of the baseline check; the last is its verdict */
	bool check_failed;
};

/*
 * A zeroed report is empty. Both add one run to it, after which it must not move. @name stands for
 * the run in messages.
 */
int report_add(struct report *report, json_t *run, const char *name, struct error *error);
int report_load(struct report *report, const char *path, struct error *error);
void report_free(struct report *report);
/* The indexes of the results that have the workload, phase, mode and vCPUs of @result; or NULL. */
const json_t *report_same_points(const struct report *report, const struct result *result);

/*
 * The result from the same boots and work as @result, with this @phase and @mode. NULL if there is
 * none, if it is @result itself, or if either has failed.
 */
const struct result *result_peer_at(const struct result *result, const char *phase,
				    const char *mode);
/* The same, in the phase of @result. */
const struct result *result_peer(const struct result *result, enum mode mode);
/* NULL, or the peer whose mode is the same as that of @result, for want of a hypercall. */
const struct result *result_equal_mode(const struct result *result);
bool result_lacks_hypercall(const struct result *result);

/* MODE_COUNT if no mode has this @name. */
enum mode mode_find(const char *name);

/* For @saved, one result in JSON: NULL, or "off: " and why the driver's hugetlb hooks were off. */
const char *hooks_off_state(const json_t *saved);

bool result_has_number(const struct result *result, const char *key);
/* 0 if the result has no number under @key. */
double result_number(const struct result *result, const char *key);
/* A member as text, to be freed; "-" if there is none. Equal numbers give equal text. */
char *member_text(const json_t *object, const char *key);

/* The first setting, from @first on, in which the two differ; or SETTING_COUNT. */
enum setting results_differ_in(const struct result *one, const struct result *other,
			       enum setting first);

/* Adds a line, unless @notes has it, for each way in which the hosts differ that sways a time. */
void note_unlike_hosts(const struct result *one, const struct result *other, struct strings *notes);

/* For text from a file: prints one line, with '?' for each character that a terminal would act on. */
PRINTF_LIKE(2) void print_untrusted(FILE *stream, const char *format, ...);
/* print_untrusted() for each of @lines, with a newline after each. */
void print_untrusted_lines(FILE *stream, const struct strings *lines);

#endif

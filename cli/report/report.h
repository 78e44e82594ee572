/* SPDX-License-Identifier: GPL-2.0-only */
/* Saved results, checked and ready to be shown. docs/bench.md describes the files. */
#ifndef CLI_REPORT_REPORT_H
#define CLI_REPORT_REPORT_H

#include <jansson.h>
#include <stdbool.h>

#include "shared/lib/error.h"

#define RESULTS_FORMAT 1

/* What tells one measurement's setting from another's, besides workload, phase, vCPUs and mode. */
enum setting {
	SETTING_HOST,
	SETTING_TIMES,
	SETTING_KERNEL,
	SETTING_VMM,
	SETTING_ENGINE,
	SETTING_INIT_ON_ALLOC,
	SETTING_HELD,
	SETTING_PAGES,
	SETTING_COUNT
};

extern const char *const setting_names[SETTING_COUNT];

struct result {
	json_t *json;
	json_t *host;
	size_t run; /* which file it came from */
	char *settings[SETTING_COUNT]; /* as text; "-" where unknown */
	const char *workload;
	const char *phase;
	const char *mode;
	json_int_t vcpus;
	bool emulated;
	const char *error; /* NULL unless the point failed, and then the times are zero */
	double seconds;
	double fastest;
	double slowest;
};

struct report {
	json_t *runs; /* an array of whole files */
	struct result *results;
	size_t count;
};

/* @name is for messages. A zeroed report is empty. */
int report_add(struct report *report, json_t *run, const char *name, struct error *error);
int report_load(struct report *report, const char *path, struct error *error);
void report_free(struct report *report);

/* A member of the result: 0 or "" if it has none of that type. */
double result_number(const struct result *result, const char *key);
const char *result_text(const struct result *result, const char *key);

/* True if two results of one workload differ in nothing but vCPUs and mode. */
bool results_in_one_curve(const struct result *one, const struct result *other);

/* For text from a file: prints '?' for each character that a terminal would act on. */
PRINTF_LIKE(2) void print_untrusted(FILE *stream, const char *format, ...);

#endif

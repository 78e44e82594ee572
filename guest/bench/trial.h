/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A trial is one pass through a workload, in one mode. The workload brackets each of its phases
 * with phase_start() and phase_stop(), which take the time and the counters. It then checks that
 * the work was done, and calls phase_report(), which adds the sample to the trial.
 */
#ifndef GUEST_BENCH_TRIAL_H
#define GUEST_BENCH_TRIAL_H

#include <jansson.h>

#include "guest/bench/knob.h"
#include "guest/bench/rounds.h"
#include "shared/protocol/ports.h"
#include "shared/lib/strings.h"

#define ZERO_COUNTERS 3

struct counters {
	int64_t ipis;
	int64_t hypercalls;
	int64_t fallbacks;
	int64_t zero[ZERO_COUNTERS]; /* -1 where the driver has no such counter */
	int64_t usable_bytes; /* free memory and huge pages: it rises by what HVO saves */
	uint32_t kvm[COUNTER_COUNT];
};

struct huge_memory {
	int64_t huge_bytes;
	int64_t saved_bytes; /* by HVO; -1 without the driver, which counts it */
};

/* For the workload "command". NULL means "not given". */
struct user_command {
	struct strings argv;
	const char *setup, *teardown; /* for sh -c, as root */
	const char *user;
	const char *workdir;
	struct strings variables; /* each NAME=VALUE */
};

struct trial {
	const struct workload *workload;
	uint32_t experiment; /* its index among the experiments on the command line */
	uint32_t pages;
	uint32_t held;
	unsigned int skipped_phases;
	enum mode mode;
	uint32_t round; /* 0 is the warm-up */
	const struct user_command *command;
	struct rounds *rounds;
	bool has_kvm_counters;
	int64_t base_2m, base_1g; /* the pools' sizes at the start */
	struct huge_memory memory_at_start, memory_peak; /* only in the warm-up */

	double seconds; /* of the last phase; a workload may put a finer figure here */
	struct counters before, after;
	json_t *figures;
	json_t *samples; /* of the phases so far, until trial_report_samples() */
	int command_status; /* of the user's command, if that has failed */
};

/*
 * A workload may leave out the work of a phase that is not wanted, which is never reported. @phase
 * may be a shell pattern, for any of several.
 */
bool phase_is_wanted(const struct trial *trial, const char *phase);
void phase_start(struct trial *trial);
/* The time includes whatever the driver has deferred. */
void phase_stop(struct trial *trial);
/* Adds a figure to the next sample. Names of the form *_per_*second get a harmonic mean. */
void phase_add_figure(struct trial *trial, const char *name, double value);
void phase_report(struct trial *trial, const char *phase);

/*
 * The memory of huge pages is watched only in the warm-up, where that disturbs no timed round. In
 * other rounds these do nothing. phase_stop() watches too.
 */
void memory_watch_begin(struct trial *trial);
void memory_watch(struct trial *trial);
void memory_watch_report(const struct trial *trial);

/* Whether every phase has a time. A guest's clock can stand still or step back between vCPUs. */
bool trial_is_timed(const struct trial *trial);
void trial_report_samples(const struct trial *trial);
/* Adds the names of the trial to @event, prints it as one line, and releases it. */
void trial_report(const struct trial *trial, json_t *event);

#endif

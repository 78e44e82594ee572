/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * One pass through a workload, in one mode. A workload brackets each of its phases:
 *
 *	phase_start(trial);
 *	...
 *	phase_stop(trial);
 *	if (the work did not do what it should)
 *		return failure(...);
 *	phase_report(trial, "name");
 */
#ifndef GUEST_BENCH_TRIAL_H
#define GUEST_BENCH_TRIAL_H

#include "shared/abi/catalogue.h"
#include "guest/bench/counters.h"
#include "guest/bench/report.h"
#include "shared/lib/size.h"

#define TRIAL_MAX_METRICS 4

struct trial {
	const struct workload *workload;
	uint32_t series; /* the place of its request on the command line */
	enum mode mode;
	uint32_t round; /* 0 is the warm-up */
	uint32_t held; /* pages in the 2 MiB pool throughout */
	uint32_t pages;

	double seconds; /* of the last phase; a workload may put a finer figure here */
	struct counters before;
	struct counters after;
	unsigned int metric_count;
	struct {
		const char *name;
		double value;
	} metrics[TRIAL_MAX_METRICS];
};

double monotonic_seconds(void);

void phase_start(struct trial *trial);
/* The time includes whatever the driver has deferred. */
void phase_stop(struct trial *trial);
/* One more figure for the next report. The host averages those named *_per_*second harmonically. */
void phase_add_metric(struct trial *trial, const char *name, double value);
void phase_report(struct trial *trial, const char *phase);

void trial_report_failure(const struct trial *trial);

/* The workloads. Each returns 0, or -1 after failure(). The caller puts the pools back. */
int run_backing(struct trial *trial);
int run_churn(struct trial *trial);
int run_demote(struct trial *trial);
int run_fault(struct trial *trial);
int run_flush(struct trial *trial);
int run_gigantic(struct trial *trial);
int run_pin(struct trial *trial);
int run_pool(struct trial *trial);
int run_surplus(struct trial *trial);

#endif

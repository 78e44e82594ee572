// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/trial.h"

#include <assert.h>
#include <fcntl.h>
#include <time.h>
#include <unistd.h>

#include "guest/bench/knobs.h"

/* Opened ahead of the timing; -1 without the driver. */
static int drain_fd = -1;

double monotonic_seconds(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

void phase_start(struct trial *trial)
{
	if (drain_fd < 0)
		drain_fd = open(DRIVER_STATE "drain", O_WRONLY | O_CLOEXEC);
	trial->metric_count = 0;
	counters_read_before(&trial->before);
	trial->seconds = -monotonic_seconds();
}

void phase_stop(struct trial *trial)
{
	ssize_t written = drain_fd < 0 ? 1 : pwrite(drain_fd, "1", 1, 0);

	trial->seconds += monotonic_seconds();
	counters_read_after(&trial->after);
	/* The host refuses a negative time, as it must one that left work undone. */
	if (written != 1)
		trial->seconds = -1;
}

void phase_add_metric(struct trial *trial, const char *name, double value)
{
	assert(trial->metric_count < TRIAL_MAX_METRICS);
	trial->metrics[trial->metric_count].name = name;
	trial->metrics[trial->metric_count++].value = value;
}

static void begin_trial_event(const struct trial *trial, const char *event)
{
	event_begin(event);
	event_text("workload", trial->workload->name);
	event_text("mode", mode_names[trial->mode]);
	event_integer("series", trial->series);
	event_integer("round", trial->round);
}

void phase_report(struct trial *trial, const char *phase)
{
	begin_trial_event(trial, "sample");
	event_text("phase", phase);
	event_integer("pages", trial->pages);
	event_real("seconds", trial->seconds);
	counters_report(&trial->before, &trial->after);
	for (unsigned int i = 0; i < trial->metric_count; i++)
		event_real(trial->metrics[i].name, trial->metrics[i].value);
	event_end();
}

void trial_report_failure(const struct trial *trial)
{
	begin_trial_event(trial, "failure");
	event_text("error", failure_text());
	event_end();
}

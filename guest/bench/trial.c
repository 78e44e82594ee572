// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/trial.h"

#include <fcntl.h>
#include <glob.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>
#include <sys/param.h>
#include <unistd.h>

#include "shared/lib/clock.h"

static const char *const kvm_names[COUNTER_COUNT] = {
	[COUNTER_HALT_EXITS] = "halt_exits",
	[COUNTER_HALT_WAKEUPS] = "halt_wakeups",
	[COUNTER_EXITS] = "exits",
	[COUNTER_HOST_FAULTS] = "host_faults",
};

/* Each becomes the result's member of the file's name. */
static const char *const zero_files[ZERO_COUNTERS] = {
	DRIVER_STATE "zero_skipped_bytes",
	DRIVER_STATE "zero_shared_bytes",
	DRIVER_STATE "zero_ahead_bytes",
};

/* The driver's file "drain", opened before the clock starts; -1 without the driver. */
static int drain_fd = -1;

static void read_kvm(const struct trial *trial, struct counters *counters)
{
	for (unsigned int i = 0; trial->has_kvm_counters && i < COUNTER_COUNT; i++)
		counters->kvm[i] = inl(PORT_COUNTERS + i * COUNTER_WIDTH);
}

/*
 * The kernel sends its flushes and its text patching as function calls. The row "TLB" counts some of
 * those a second time, so it is not added.
 */
static int64_t read_ipis(void)
{
	return knob_sum("/proc/interrupts", "CAL:", 0, 1);
}

static int64_t read_huge_bytes(void)
{
	return knob_sum("/proc/meminfo", "Hugetlb:", 0, 1) * 1024;
}

/*
 * Free memory plus huge pages. This reads the free lists, since MemFree lags and leaves out the
 * per-CPU lists.
 */
static int64_t read_usable_bytes(void)
{
	const size_t zone_name_width = 8;
	int64_t pages = knob_sum("/proc/buddyinfo", "zone ", zone_name_width, 2) +
			knob_sum("/proc/zoneinfo", "  count:", 0, 1);

	return pages * (int64_t)PAGE_4K + read_huge_bytes();
}

static void read_driver(struct counters *counters)
{
	glob_t found = { 0 };

	counters->hypercalls = knob_number(DRIVER_STATE "hypercalls");
	for (size_t i = 0; i < ZERO_COUNTERS; i++)
		counters->zero[i] = knob_number(zero_files[i]);
	counters->fallbacks = 0;
	glob(DRIVER_STATE "fallbacks/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		/* This counter rises in healthy runs too. */
		if (strcmp(found.gl_pathv[i], DRIVER_STATE "fallbacks/text_idle_code") != 0)
			counters->fallbacks += knob_number(found.gl_pathv[i]);
	globfree(&found);
}

static struct huge_memory read_huge_memory(void)
{
	return (struct huge_memory){ read_huge_bytes(), knob_number(DRIVER_STATE "saved_bytes") };
}

void memory_watch_begin(struct trial *trial)
{
	if (!trial->round)
		trial->memory_at_start = trial->memory_peak = read_huge_memory();
}

void memory_watch(struct trial *trial)
{
	struct huge_memory now, *peak = &trial->memory_peak;

	if (trial->round)
		return;
	now = read_huge_memory();
	peak->huge_bytes = MAX(peak->huge_bytes, now.huge_bytes);
	peak->saved_bytes = MAX(peak->saved_bytes, now.saved_bytes);
}

bool phase_is_wanted(const struct trial *trial, const char *phase)
{
	return workload_phases(trial->workload, phase) & ~trial->skipped_phases;
}

/*
 * phase_start() and phase_stop() read in opposite orders, so that reading the slow files adds
 * nothing to the other counts.
 */
void phase_start(struct trial *trial)
{
	if (drain_fd < 0)
		drain_fd = open(DRIVER_STATE "drain", O_WRONLY | O_CLOEXEC);
	trial->before.usable_bytes = read_usable_bytes();
	read_driver(&trial->before);
	trial->before.ipis = read_ipis();
	read_kvm(trial, &trial->before);
	trial->seconds = -clock_seconds();
}

void phase_stop(struct trial *trial)
{
	bool drained = drain_fd < 0 || pwrite(drain_fd, "1", 1, 0) == 1;

	/*
	 * If deferred work may be left, the time is negative, which makes the host fail the point.
	 */
	trial->seconds = drained ? trial->seconds + clock_seconds() : -1;
	read_kvm(trial, &trial->after);
	trial->after.ipis = read_ipis();
	read_driver(&trial->after);
	trial->after.usable_bytes = read_usable_bytes();
	memory_watch(trial);
}

void phase_add_figure(struct trial *trial, const char *name, double value)
{
	json_object_set_new(trial->figures, name, json_real(value));
}

static void add_change(json_t *sample, const char *name, int64_t change)
{
	json_object_set_new(sample, name, json_integer(change));
}

void memory_watch_report(const struct trial *trial)
{
	const struct huge_memory *start = &trial->memory_at_start, *peak = &trial->memory_peak;
	json_t *event;

	if (trial->round || trial->workload->ignores_hvo)
		return;
	event = json_pack("{s:s}", "event", "memory");
	add_change(event, "huge_bytes", peak->huge_bytes - start->huge_bytes);
	if (start->saved_bytes >= 0)
		add_change(event, "hvo_saved_bytes", peak->saved_bytes - start->saved_bytes);
	trial_report(trial, event);
}

static void report_sample(struct trial *trial, const char *phase)
{
	const struct counters *before = &trial->before, *after = &trial->after;
	json_t *sample = json_pack("{s:s, s:s, s:I, s:f}", "event", "sample", "phase", phase,
				   "pages", (json_int_t)trial->pages, "seconds", trial->seconds);

	add_change(sample, "ipis", after->ipis - before->ipis);
	add_change(sample, "hypercalls", after->hypercalls - before->hypercalls);
	add_change(sample, "fallbacks", after->fallbacks - before->fallbacks);
	add_change(sample, "saved_bytes", after->usable_bytes - before->usable_bytes);
	for (size_t i = 0; !trial->workload->ignores_hvo && i < ZERO_COUNTERS; i++)
		if (before->zero[i] >= 0)
			add_change(sample, basename(zero_files[i]),
				   after->zero[i] - before->zero[i]);
	for (unsigned int i = 0; trial->has_kvm_counters && i < COUNTER_COUNT; i++)
		add_change(sample, kvm_names[i], (uint32_t)(after->kvm[i] - before->kvm[i]));
	json_object_update(sample, trial->figures);
	json_array_append_new(trial->samples, sample);
}

void phase_report(struct trial *trial, const char *phase)
{
	if (phase_is_wanted(trial, phase))
		report_sample(trial, phase);
	json_object_clear(trial->figures);
}

static double seconds_of(const json_t *sample)
{
	return json_real_value(json_object_get(sample, "seconds"));
}

bool trial_is_timed(const struct trial *trial)
{
	const json_t *sample;
	size_t i;

	json_array_foreach(trial->samples, i, sample)
		if (seconds_of(sample) <= 0)
			return false;
	return true;
}

void trial_report_samples(const struct trial *trial)
{
	json_t *sample;
	size_t i;

	json_array_foreach(trial->samples, i, sample) {
		const char *phase = json_string_value(json_object_get(sample, "phase"));
		int index = __builtin_ctz(workload_phases(trial->workload, phase));

		if (trial->round)
			rounds_note(trial->rounds, trial->mode, (size_t)index, seconds_of(sample));
		trial_report(trial, json_incref(sample));
	}
}

void trial_report(const struct trial *trial, json_t *event)
{
	json_object_update_new(event,
			       json_pack("{s:s, s:s, s:i, s:i}", "workload", trial->workload->name,
					 "mode", mode_names[trial->mode], "experiment",
					 (int)trial->experiment, "round", (int)trial->round));
	json_dumpf(event, stdout, JSON_COMPACT);
	putchar('\n');
	json_decref(event);
}

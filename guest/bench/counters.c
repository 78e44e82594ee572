// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/counters.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/io.h>

#include "guest/bench/knobs.h"
#include "guest/bench/report.h"
#include "shared/lib/size.h"

#define KVM_COUNTER_PORT 0x610
#define PAGE_BYTES	 (4 * KIB)

static const char *const kvm_names[KVM_COUNTERS] = { "halt_exits", "halt_wakeups", "exits",
						     "host_faults" };
static bool has_kvm;

int counters_use_kvm(void)
{
	if (ioperm(KVM_COUNTER_PORT, KVM_COUNTERS * sizeof(uint32_t), 1))
		return failure_errno("cannot reach the VMM's counters");
	has_kvm = true;
	return 0;
}

static void read_kvm(struct counters *counters)
{
	for (unsigned int i = 0; has_kvm && i < KVM_COUNTERS; i++)
		counters->kvm[i] = inl(KVM_COUNTER_PORT + i * sizeof(uint32_t));
}

/* Sums the numbers that follow @label in all lines; each counts @ratio times the one before. */
static int64_t sum_after(const char *path, const char *label, size_t skip, int64_t ratio)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;
	int64_t sum = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *next = strstr(line, label);

		if (!next)
			continue;
		next += strlen(label) + skip;
		for (int64_t weight = 1;; weight *= ratio) {
			char *start = next;

			sum += weight * strtoll(start, &next, 10);
			if (next == start)
				break;
		}
	}
	free(line);
	if (file)
		fclose(file);
	return sum;
}

/* The kernel sends its flushes and its text patching as function calls. */
static int64_t read_ipis(void)
{
	return sum_after("/proc/interrupts", "CAL:", 0, 1);
}

/* From the free lists themselves: MemFree lags, and leaves out the per-CPU lists. */
static int64_t read_usable_bytes(void)
{
	const size_t zone_name_width = 8;
	int64_t pages = sum_after("/proc/buddyinfo", "zone ", zone_name_width, 2) +
			sum_after("/proc/zoneinfo", "  count:", 0, 1);

	return pages * (int64_t)PAGE_BYTES +
	       sum_after("/proc/meminfo", "Hugetlb:", 0, 1) * (int64_t)KIB;
}

static void read_driver(struct counters *counters)
{
	glob_t found = { 0 };

	counters->hypercalls = driver_is_loaded() ? knob_number(DRIVER_STATE "hypercalls") : 0;
	counters->fallbacks = 0;
	glob(DRIVER_STATE "fallbacks/*", 0, NULL, &found);
	for (size_t i = 0; i < found.gl_pathc; i++)
		counters->fallbacks += knob_number(found.gl_pathv[i]);
	globfree(&found);
}

void counters_read_before(struct counters *counters)
{
	counters->usable_bytes = read_usable_bytes();
	read_driver(counters);
	counters->ipis = read_ipis();
	read_kvm(counters);
}

void counters_read_after(struct counters *counters)
{
	read_kvm(counters);
	counters->ipis = read_ipis();
	read_driver(counters);
	counters->usable_bytes = read_usable_bytes();
}

void counters_report(const struct counters *before, const struct counters *after)
{
	event_integer("ipis", after->ipis - before->ipis);
	event_integer("hypercalls", after->hypercalls - before->hypercalls);
	event_integer("fallbacks", after->fallbacks - before->fallbacks);
	event_integer("saved_bytes", after->usable_bytes - before->usable_bytes);
	for (unsigned int i = 0; has_kvm && i < KVM_COUNTERS; i++)
		event_integer(kvm_names[i], (uint32_t)(after->kvm[i] - before->kvm[i]));
}

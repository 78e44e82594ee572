/* SPDX-License-Identifier: GPL-2.0-only */
/* The module's counters, which start at 0 when it loads and cover all VMs, and its tracepoint. */
#ifndef PVFLUSH_HOST_COUNTERS_H
#define PVFLUSH_HOST_COUNTERS_H

#include <linux/sysfs.h>

#include "shared/abi/pvflush_abi.h"

/* What became of one call. */
struct outcome {
	enum pvflush_status status;
	unsigned int flushed_vcpus;
	unsigned int interrupted_cpus;
};

/* Counts and traces a call by the vCPU @caller_id. It takes no lock. */
void counters_record(int caller_id, const struct outcome *outcome);

/* The counters' files, and their directory refusals/. */
extern const struct attribute_group counter_files, refusal_files;

#endif

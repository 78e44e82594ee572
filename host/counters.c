// SPDX-License-Identifier: GPL-2.0-only
#include <linux/kobject.h>
#include <linux/percpu.h>

#include "counters.h"

#define CREATE_TRACE_POINTS
#include "trace.h"

struct counters {
	u64 calls, flushes, flushed_vcpus, interrupted_cpus;
	u64 bad_batch, confidential_guest, nested_caller, uncertain_ids, host_error;
};

static DEFINE_PER_CPU(struct counters, counters);

static void count_status(enum pvflush_status status)
{
	switch (status) {
	case PVFLUSH_STATUS_OK:
		break;
	case PVFLUSH_STATUS_CONFIDENTIAL_GUEST:
		this_cpu_inc(counters.confidential_guest);
		break;
	case PVFLUSH_STATUS_NESTED_CALLER:
		this_cpu_inc(counters.nested_caller);
		break;
	case PVFLUSH_STATUS_UNCERTAIN_IDS:
		this_cpu_inc(counters.uncertain_ids);
		break;
	case PVFLUSH_STATUS_HOST_ERROR:
		this_cpu_inc(counters.host_error);
		break;
	default:
		this_cpu_inc(counters.bad_batch);
	}
}

void counters_record(int caller_id, const struct outcome *outcome)
{
	this_cpu_inc(counters.calls);
	count_status(outcome->status);
	if (outcome->flushed_vcpus) {
		this_cpu_inc(counters.flushes);
		this_cpu_add(counters.flushed_vcpus, outcome->flushed_vcpus);
		this_cpu_add(counters.interrupted_cpus, outcome->interrupted_cpus);
	}
	trace_pvflush_host_call(caller_id, outcome->status, outcome->flushed_vcpus,
				outcome->interrupted_cpus);
}

struct counter_file {
	struct kobj_attribute file;
	size_t offset; /* in struct counters */
};

static ssize_t show_counter(struct kobject *directory, struct kobj_attribute *file, char *buffer)
{
	size_t offset = container_of(file, struct counter_file, file)->offset;
	u64 sum = 0;
	int cpu;

	for_each_possible_cpu(cpu)
		sum += READ_ONCE(*(u64 *)((char *)per_cpu_ptr(&counters, cpu) + offset));
	return sysfs_emit(buffer, "%llu\n", sum);
}

#define COUNTER_FILE(member)                                               \
	(&(struct counter_file){ __ATTR(member, 0444, show_counter, NULL), \
				 offsetof(struct counters, member) }       \
		  .file.attr)

static struct attribute *counter_list[] = {
	COUNTER_FILE(calls),
	COUNTER_FILE(flushes),
	COUNTER_FILE(flushed_vcpus),
	COUNTER_FILE(interrupted_cpus),
	NULL,
};

static struct attribute *refusal_list[] = {
	COUNTER_FILE(bad_batch),     COUNTER_FILE(confidential_guest), COUNTER_FILE(nested_caller),
	COUNTER_FILE(uncertain_ids), COUNTER_FILE(host_error),	       NULL,
};

const struct attribute_group counter_files = { .attrs = counter_list };
const struct attribute_group refusal_files = { .name = "refusals", .attrs = refusal_list };

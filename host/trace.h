/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * pvflush_host_call: a probe or a batch has been answered, with an enum pvflush_status. The event's
 * task is the calling vCPU's thread, which tells the VM.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM pvflush_host

#if !defined(PVFLUSH_HOST_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PVFLUSH_HOST_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(pvflush_host_call,
	TP_PROTO(int vcpu, unsigned int status, unsigned int flushed_vcpus,
		 unsigned int interrupted_cpus),
	TP_ARGS(vcpu, status, flushed_vcpus, interrupted_cpus),
	TP_STRUCT__entry(
		__field(int, vcpu)
		__field(unsigned int, status)
		__field(unsigned int, flushed_vcpus)
		__field(unsigned int, interrupted_cpus)
	),
	TP_fast_assign(
		__entry->vcpu = vcpu;
		__entry->status = status;
		__entry->flushed_vcpus = flushed_vcpus;
		__entry->interrupted_cpus = interrupted_cpus;
	),
	TP_printk("vcpu=%d status=%u flushed_vcpus=%u interrupted_cpus=%u", __entry->vcpu,
		  __entry->status, __entry->flushed_vcpus, __entry->interrupted_cpus)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH .
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

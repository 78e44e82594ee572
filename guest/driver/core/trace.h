/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The driver's tracepoints. pvflush_flush: a kernel flush has passed the hooks, and its transport
 * reads "pvflush" for any hypercall. pvflush_batch: the vmemmap of some huge pages has been
 * optimised or restored. pvflush_pool_exit: huge pages have left their pool, and will be freed.
 */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM pvflush

#if !defined(PVFLUSH_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define PVFLUSH_TRACE_H

#include <linux/tracepoint.h>

/* clang-format off */
TRACE_EVENT(pvflush_flush,
	TP_PROTO(unsigned long start, unsigned long end, bool hypercall),
	TP_ARGS(start, end, hypercall),
	TP_STRUCT__entry(
		__field(unsigned long, start)
		__field(unsigned long, end)
		__field(bool, hypercall)
	),
	TP_fast_assign(
		__entry->start = start;
		__entry->end = end;
		__entry->hypercall = hypercall;
	),
	TP_printk("start=%#lx end=%#lx transport=%s", __entry->start, __entry->end,
		  __entry->hypercall ? "pvflush" : "ipi")
);

TRACE_EVENT(pvflush_batch,
	TP_PROTO(bool restore, unsigned int order, unsigned long pages),
	TP_ARGS(restore, order, pages),
	TP_STRUCT__entry(
		__field(unsigned long, pages)
		__field(unsigned int, order)
		__field(bool, restore)
	),
	TP_fast_assign(
		__entry->pages = pages;
		__entry->order = order;
		__entry->restore = restore;
	),
	TP_printk("%s order=%u pages=%lu", __entry->restore ? "restore" : "optimize",
		  __entry->order, __entry->pages)
);

TRACE_EVENT(pvflush_pool_exit,
	TP_PROTO(unsigned int order, unsigned long pages),
	TP_ARGS(order, pages),
	TP_STRUCT__entry(
		__field(unsigned long, pages)
		__field(unsigned int, order)
	),
	TP_fast_assign(
		__entry->pages = pages;
		__entry->order = order;
	),
	TP_printk("order=%u pages=%lu", __entry->order, __entry->pages)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH core
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>

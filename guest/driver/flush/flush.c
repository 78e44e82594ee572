// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpumask.h>
#include <linux/smp.h>

#include <asm/tlbflush.h>

#include "flush/flush.h"
#include "core/hooks.h"
#include "hugetlb/hvo.h"
#include "flush/hypercall.h"
#include "core/trace.h"
#include "hugetlb/vmemmap_address.h"

/* Above this the kernel, too, flushes the whole TLB in place of one page after another. */
#define RANGE_CEILING (33 * PAGE_SIZE)

DEFINE_KERNEL_CALL(void, flush_tlb_one_kernel, (unsigned long address));

static enum flush_route route = ROUTE_AUTO;
static struct hook_set *installed;

void flush_set_route(enum flush_route new_route)
{
	WRITE_ONCE(route, new_route);
}

enum flush_route flush_get_route(void)
{
	return READ_ONCE(route);
}

static bool routes_everything(void)
{
	enum flush_route now = flush_get_route();

	return now == ROUTE_ALL ||
	       (now == ROUTE_AUTO && hypercall_has(PVFLUSH_FEATURE_CHEAP_FLUSH));
}

static bool is_full_flush(unsigned long start, unsigned long end)
{
	return end == TLB_FLUSH_ALL || end - start > RANGE_CEILING;
}

static void flush_this_cpu(unsigned long start, unsigned long end)
{
	if (is_full_flush(start, end)) {
		__flush_tlb_all();
		return;
	}
	for (unsigned long address = start; address < end; address += PAGE_SIZE)
		kernel_call(flush_tlb_one_kernel)(address);
}

static bool submit_flush(struct pvflush_batch *batch, unsigned long start, unsigned long end)
{
	if (is_full_flush(start, end))
		pvflush_batch_add_flush_all(batch);
	else
		pvflush_batch_add_flush_range(batch, start, end);
	return hypercall_submit(batch) == PVFLUSH_STATUS_OK;
}

/* With interrupts off no CPU can go offline, as that takes stop_machine(). */
static bool flush_other_cpus(struct pvflush_batch *batch, unsigned long start, unsigned long end)
{
	int cpu, self = smp_processor_id();

	/*
	 * Orders the caller's page-table stores before the reads of the online mask. A CPU that
	 * is not in it yet will find the new entries.
	 */
	smp_mb();

	for_each_online_cpu(cpu) {
		if (cpu == self || pvflush_batch_add_vcpu(batch, cpu_physical_id(cpu)))
			continue;

		/* This APIC id lies outside the batch's window. */
		if (!submit_flush(batch, start, end))
			return false;
		pvflush_batch_init(batch);
		pvflush_batch_add_vcpu(batch, cpu_physical_id(cpu));
	}
	return !batch->set_words || submit_flush(batch, start, end);
}

static bool flush_by_hypercall(unsigned long start, unsigned long end)
{
	unsigned long irq_flags;
	struct pvflush_batch *batch = hypercall_begin(&irq_flags);
	bool done = flush_other_cpus(batch, start, end);

	if (done)
		flush_this_cpu(start, end);
	hypercall_end(irq_flags);
	return done;
}

/* False if the flush is left to the kernel's IPIs. */
static bool try_flush(unsigned long start, unsigned long end, bool for_hugetlb)
{
	bool done = (for_hugetlb || routes_everything()) && start != end &&
		    flush_by_hypercall(start, end);

	trace_pvflush_flush(start, end, done);
	return done;
}

DEFINE_HOOK(void, flush_tlb_kernel_range, (unsigned long start, unsigned long end), (start, end))
{
	/* Nothing but HVO flushes a range of the vmemmap. */
	if (!try_flush(start, end, is_vmemmap_address(start)))
		call_original(flush_tlb_kernel_range)(start, end);
}

DEFINE_HOOK(void, flush_tlb_all, (void), ())
{
	if (!try_flush(0, TLB_FLUSH_ALL, hvo_is_flush_caller(_RET_IP_)))
		call_original(flush_tlb_all)();
}

static struct hook hooks[] = { HOOK(flush_tlb_kernel_range), HOOK(flush_tlb_all) };

int flush_start(struct reason *why)
{
	static const struct symbol flush_one = KERNEL_FUNCTION(flush_tlb_one_kernel);
	enum pvflush_status status;
	int error = hypercall_require(PVFLUSH_FEATURE_FLUSH, "flushes", why) ?:
			    symbols_bind(&flush_one, 1, why);

	if (error)
		return error;

	/* The VMM may remember the vCPUs as an earlier kernel left them, before kexec. */
	status = hypercall_reset();
	if (status != PVFLUSH_STATUS_OK)
		return refuse(why, -EIO, "the first hypercall failed with status %u", status);

	hvo_find_flush_callers();
	return hooks_install(hooks, ARRAY_SIZE(hooks), &installed, why);
}

void flush_stop(void)
{
	hooks_remove(installed);
}

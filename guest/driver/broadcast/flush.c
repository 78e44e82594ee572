// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cpumask.h>
#include <linux/mm.h>
#include <linux/smp.h>

#include <asm/tlbflush.h>

#include "shared/kernel/hooks.h"
#include "core/support.h"
#include "core/trace.h"
#include "broadcast/choice.h"
#include "broadcast/flush.h"
#include "transport/table.h"
#include "transport/hypercall.h"
#include "broadcast/sleepers.h"

DEFINE_KERNEL_CALL(void, flush_tlb_one_kernel, (unsigned long address));
DEFINE_KERNEL_CALL(void, __flush_tlb_all, (void));

static struct hook_set *installed;
static struct code_range vmemmap_flushers[MAX_VMEMMAP_FLUSHERS];
static bool vmemmap_needs_no_wait;
static bool takes_every_flush;

static void flush_this_cpu(void *argument)
{
	const struct flush *flush = argument;

	if (flush_is_full(flush)) {
		kernel_call(__flush_tlb_all)();
		return;
	}
	for (unsigned long address = flush->start; address < flush->end; address += PAGE_SIZE)
		kernel_call(flush_tlb_one_kernel)(address);
}

/* Has the host flush running CPUs too. With no IPI, nothing waits until they have interrupts on. */
static bool flush_without_waiting(struct flush *flush)
{
	unsigned long irq_flags;
	bool done;

	/* No CPU can go off line meanwhile, as that takes stop_machine(). */
	preempt_disable();
	/*
	 * Orders the caller's page-table stores before the reads of the online mask. A CPU that is
	 * not in it yet will find the new entries.
	 */
	smp_mb();
	done = flush_by_hypercall(cpu_online_mask, flush);
	if (done) {
		/*
		 * As in an IPI's handler: an interrupt could switch to a PCID that is not yet
		 * marked stale.
		 */
		local_irq_save(irq_flags);
		flush_this_cpu(flush);
		local_irq_restore(irq_flags);
	}
	preempt_enable();
	return done;
}

/*
 * Returns false if the flush is left to the kernel's IPIs. The host may empty the whole TLB of each
 * CPU that a hypercall names. So a running CPU is named only for a range that is so long that the
 * kernel would empty its TLB too.
 */
static bool try_flush(unsigned long start, unsigned long end, bool of_vmemmap)
{
	struct flush flush = { start, end };
	bool done;

	if (start == end || !(of_vmemmap || READ_ONCE(takes_every_flush)))
		done = false;
	else if (of_vmemmap && vmemmap_needs_no_wait && flush_is_full(&flush))
		done = flush_without_waiting(&flush);
	else
		done = broadcast_sparing_sleepers(BROADCAST_KERNEL, &flush, flush_this_cpu, &flush);
	trace_pvflush_flush(start, end, done);
	return done;
}

static bool is_vmemmap_flusher(unsigned long return_address)
{
	for (size_t i = 0; i < MAX_VMEMMAP_FLUSHERS; i++)
		if (return_address > vmemmap_flushers[i].start &&
		    return_address < vmemmap_flushers[i].end)
			return true;
	return false;
}

DEFINE_HOOK(void, flush_tlb_kernel_range, (unsigned long start, unsigned long end), (start, end))
{
	if (!try_flush(start, end, is_vmemmap_address(start)))
		call_original(flush_tlb_kernel_range)(start, end);
}

DEFINE_HOOK(void, flush_tlb_all, (void), ())
{
	if (!try_flush(0, TLB_FLUSH_ALL, is_vmemmap_flusher(_RET_IP_)))
		call_original(flush_tlb_all)();
}

static const struct hook hooks[] = { HOOK(flush_tlb_kernel_range), HOOK(flush_tlb_all), {} };

void flush_describe_vmemmap(const char *const flushers[MAX_VMEMMAP_FLUSHERS], bool need_no_wait)
{
	struct reason ignored;

	/* If a function is not found, its flushes do not count as the vmemmap's, which is safe. */
	for (size_t i = 0; i < MAX_VMEMMAP_FLUSHERS && flushers[i]; i++)
		symbol_find_code(flushers[i], &vmemmap_flushers[i], &ignored);
	vmemmap_needs_no_wait = need_no_wait;
}

void flush_take_every_flush(bool every)
{
	WRITE_ONCE(takes_every_flush, every);
}

/*
 * The hooks replace the bodies of two kernel functions, which an unchecked kernel may have changed.
 */
static int check_hooks_allowed(struct reason *why)
{
	struct reason cause;
	int error = support_check_ipi_flushes(why);

	if (error || spare_names(FEATURE_SPARE_KERNEL))
		return error;
	if (support_check_reviewed(&cause))
		return refuse(why, -EOPNOTSUPP, "spare does not name kernel, and %.125s",
			      cause.text);
	return 0;
}

int flush_start(struct reason *why)
{
	static const struct symbol local_flushes[] = {
		KERNEL_FUNCTION(flush_tlb_one_kernel),
		KERNEL_FUNCTION(__flush_tlb_all),
	};
	const struct transport *transport = transport_choose(why);
	int error = transport ? check_hooks_allowed(why) : -ENODEV;

	error = error ?: symbols_bind(local_flushes, ARRAY_SIZE(local_flushes), why);
	error = error ?: hypercall_start_flushes(transport, why);
	if (error)
		return error;

	error = hooks_install(HOOK_TABLES(hooks), &installed, why);
	if (error)
		transport_stop();
	return error;
}

void flush_stop(void)
{
	hooks_remove(installed);
	transport_stop();
}

bool flush_must_restart(void)
{
	struct reason ignored;

	return transport_choose(&ignored) != transport_in_use() || check_hooks_allowed(&ignored);
}

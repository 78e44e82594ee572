// SPDX-License-Identifier: GPL-2.0-only
/*
 * An IPI does two things: it flushes, and its sender waits until the CPU has interrupts on. The
 * kernel relies on that wait when it frees a page table after a flush. The hypercall only
 * flushes. So it goes to all CPUs only where the wait is known to be needless, and otherwise
 * only to CPUs that are asleep, which cannot be in the middle of anything.
 */
#include <linux/context_tracking_state.h>
#include <linux/cpumask.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/smp.h>
#include <linux/sysfs.h>

#include <asm/tlbflush.h>

#include "core/hooks.h"
#include "core/trace.h"
#include "flush/flush.h"
#include "flush/hypercall.h"

#ifdef RCU_DYNTICKS_IDX
#define CT_RCU_WATCHING RCU_DYNTICKS_IDX
#define CT_STATE_IDLE	CONTEXT_IDLE
#endif

/* Above this the kernel, too, flushes the whole TLB in place of one page after another. */
#define RANGE_CEILING (33 * PAGE_SIZE)

DEFINE_KERNEL_CALL(void, flush_tlb_one_kernel, (unsigned long address));
DEFINE_KERNEL_CALL(void, __flush_tlb_all, (void));

/* Which flushes use the hypercall. */
enum route {
	ROUTE_AUTO, /* ROUTE_ALL if the VMM says that a lone flush is cheap, else ROUTE_HUGETLB */
	ROUTE_HUGETLB, /* those of the vmemmap, which nothing but HVO flushes by range */
	ROUTE_ALL,
};

struct flush {
	unsigned long start;
	unsigned long end;
	/* The CPUs that the hypercall names. */
	const struct cpumask *named;
};

static enum route route = ROUTE_AUTO;
static struct hook_set *installed;
static struct code_range vmemmap_flushers[MAX_VMEMMAP_FLUSHERS];
static bool vmemmap_needs_no_wait;

static bool is_full(const struct flush *flush)
{
	return flush->end == TLB_FLUSH_ALL || flush->end - flush->start > RANGE_CEILING;
}

static void flush_this_cpu(void *argument)
{
	const struct flush *flush = argument;

	if (is_full(flush)) {
		kernel_call(__flush_tlb_all)();
		return;
	}
	for (unsigned long address = flush->start; address < flush->end; address += PAGE_SIZE)
		kernel_call(flush_tlb_one_kernel)(address);
}

static bool submit(struct pvflush_batch *batch, const struct flush *flush)
{
	if (is_full(flush))
		pvflush_batch_add_flush_all(batch);
	else
		pvflush_batch_add_flush_range(batch, flush->start, flush->end);
	return hypercall_submit(batch) == PVFLUSH_STATUS_OK;
}

/* Has the VMM flush the named CPUs other than this one. */
static bool flush_named_cpus(const struct flush *flush)
{
	unsigned long irq_flags;
	struct pvflush_batch *batch = hypercall_begin(&irq_flags);
	int cpu, self = smp_processor_id();
	bool done = true;

	for_each_cpu(cpu, flush->named) {
		if (cpu == self || pvflush_batch_add_vcpu(batch, cpu_physical_id(cpu)))
			continue;

		/* This APIC id lies outside the batch's window. */
		done = submit(batch, flush);
		if (!done)
			break;
		pvflush_batch_init(batch);
		pvflush_batch_add_vcpu(batch, cpu_physical_id(cpu));
	}
	done = done && (!batch->set_words || submit(batch, flush));
	hypercall_end(irq_flags);
	return done;
}

static bool flush_without_waiting(struct flush *flush)
{
	unsigned long irq_flags;

	flush->named = cpu_online_mask;
	if (!flush_named_cpus(flush))
		return false;

	/* An IPI could switch to another PCID before that one has been marked stale. */
	local_irq_save(irq_flags);
	flush_this_cpu(flush);
	local_irq_restore(irq_flags);
	return true;
}

/* Idle, and not in an interrupt or NMI either: those make RCU watch the CPU again. */
static bool is_asleep(int cpu)
{
#ifdef CONFIG_CONTEXT_TRACKING_IDLE
	/* Pairs with the locked update on the way to sleep: what the CPU did before is over. */
	int state = atomic_read_acquire(&per_cpu_ptr(&context_tracking, cpu)->state);

	return (state & (CT_STATE_MASK | CT_RCU_WATCHING)) == CT_STATE_IDLE;
#else
	return false;
#endif
}

static bool needs_ipi(int cpu, void *argument)
{
	const struct flush *flush = argument;

	return !cpumask_test_cpu(cpu, flush->named) || !is_asleep(cpu);
}

/*
 * A sleeper may wake, and begin to walk a page table, before the hypercall reaches it. So the
 * IPIs come afterwards, and spare only the CPUs that are seen asleep a second time.
 */
static bool flush_sparing_sleepers(struct flush *flush)
{
	/* Preemption is off, and no interrupt may flush other CPUs, so the mask is ours alone. */
	struct cpumask *asleep = hypercall_scratch_mask();
	int cpu;

	cpumask_clear(asleep);
	for_each_online_cpu(cpu)
		if (is_asleep(cpu))
			__cpumask_set_cpu(cpu, asleep);

	flush->named = asleep;
	if (cpumask_empty(asleep) || !flush_named_cpus(flush))
		return false;

	on_each_cpu_cond(needs_ipi, flush_this_cpu, flush, true);
	return true;
}

static bool routes_everything(void)
{
	enum route now = READ_ONCE(route);

	return now == ROUTE_ALL ||
	       (now == ROUTE_AUTO && hypercall_has(PVFLUSH_FEATURE_CHEAP_FLUSH));
}

/* False if the flush is left to the kernel's IPIs. */
static bool try_flush(unsigned long start, unsigned long end, bool of_vmemmap)
{
	struct flush flush = { start, end };
	bool done = false;

	if ((of_vmemmap || routes_everything()) && start != end) {
		/* No CPU can go offline meanwhile, as that takes stop_machine(). */
		preempt_disable();
		/*
		 * Orders the caller's page-table stores before the reads of the online mask. A
		 * CPU that is not in it yet will find the new entries.
		 */
		smp_mb();
		done = of_vmemmap && vmemmap_needs_no_wait ? flush_without_waiting(&flush) :
							     flush_sparing_sleepers(&flush);
		preempt_enable();
	}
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

	/* The flushes of a function that is not found are treated as any other. */
	for (size_t i = 0; i < MAX_VMEMMAP_FLUSHERS && flushers[i]; i++)
		symbol_find_code(flushers[i], &vmemmap_flushers[i], &ignored);
	vmemmap_needs_no_wait = need_no_wait;
}

int flush_start(struct reason *why)
{
	static const struct symbol local_flushes[] = {
		KERNEL_FUNCTION(flush_tlb_one_kernel),
		KERNEL_FUNCTION(__flush_tlb_all),
	};
	enum pvflush_status status;
	int error = hypercall_require(PVFLUSH_FEATURE_FLUSH, "flushes", why) ?:
			    symbols_bind(local_flushes, ARRAY_SIZE(local_flushes), why);

	if (error)
		return error;
#ifdef X86_FEATURE_INVLPGB
	if (cpu_feature_enabled(X86_FEATURE_INVLPGB))
		return refuse(why, -EOPNOTSUPP,
			      "the kernel flushes with INVLPGB, and sends no IPIs");
#endif

	/* The VMM may remember the vCPUs as an earlier kernel left them, before kexec. */
	status = hypercall_reset();
	if (status != PVFLUSH_STATUS_OK)
		return refuse(why, -EIO, "the first hypercall failed with status %u", status);

	return hooks_install(HOOK_TABLES(hooks), &installed, why);
}

void flush_stop(void)
{
	hooks_remove(installed);
}

static const char *const route_names[] = {
	[ROUTE_AUTO] = "auto",
	[ROUTE_HUGETLB] = "hugetlb",
	[ROUTE_ALL] = "all",
};

static int set_route(const char *text, const struct kernel_param *param)
{
	int chosen = sysfs_match_string(route_names, text);

	if (chosen < 0)
		return chosen;

	WRITE_ONCE(route, chosen);
	return 0;
}

static int get_route(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", route_names[READ_ONCE(route)]);
}

static const struct kernel_param_ops route_ops = { .set = set_route, .get = get_route };

module_param_cb(route, &route_ops, NULL, 0644);
MODULE_PARM_DESC(route, "Kernel flushes that use the hypercall: auto (default), hugetlb or all");

// SPDX-License-Identifier: GPL-2.0-only
/*
 * spare=mm. An idle CPU keeps the page tables (the mm) of its last task loaded, so the CPU is woken
 * when that process frees any of them: in fork, mremap or munmap. With this feature the CPU
 * switches to the kernel's page tables before it sleeps, as the kernel itself does before the deep
 * sleep states of real processors.
 *
 * Leaving an mm and coming back costs two writes of CR3. So a CPU leaves only when the kernel stops
 * its tick, and thus expects a long sleep. Tasks that wake each other in quick turns seldom pay.
 */
#include <linux/mm_types.h>
#include <linux/percpu.h>
#include <linux/sched.h>
#include <linux/tick.h>
#include <linux/version.h>

#include <asm/hypervisor.h>

#include "shared/kernel/hooks.h"
#include "shared/kernel/kernel_types.h"
#include "core/stats.h"
#include "core/support.h"
#include "broadcast/cross_calls.h"
#include "broadcast/spare.h"

/* Since Linux 6.14, a CPU stays in mm_cpumask() of every mm that it has run, until the next IPI. */
#define MASKS_ARE_STALE (LINUX_VERSION_CODE >= KERNEL_VERSION(6, 14, 0))

#if LINUX_VERSION_CODE < KERNEL_VERSION(6, 9, 0)
DEFINE_KERNEL_CALL(void, leave_mm, (int cpu));
#define LEAVE_MM_ARGUMENTS smp_processor_id()
#else
DEFINE_KERNEL_CALL(void, leave_mm, (void));
#define LEAVE_MM_ARGUMENTS
#endif
DEFINE_KERNEL_CALL(bool, should_flush_tlb, (int cpu, void *flush));

/* The first members of two per-CPU structures whose declarations are hidden from modules. */
static struct mm_struct *__percpu *loaded_mm;
static bool __percpu *is_lazy;
static const struct layout layouts[] = {
	{ LAYOUT_OFFSET, "tlb_state", "loaded_mm", 0 },
	{ LAYOUT_OFFSET, "tlb_state_shared", "is_lazy", 0 },
	{},
};

static struct mm_struct *kernel_mm;
static void *kernel_condition;
static struct hook_set *installed;

/* Runs in the idle task, with interrupts off. */
DEFINE_HOOK(void, tick_nohz_idle_stop_tick, (void), ())
{
	struct mm_struct *mm = *this_cpu_ptr(loaded_mm);

	/*
	 * With nohz_full the tick stays stopped, and a CPU comes here for its shortest sleeps too.
	 */
	if (*this_cpu_ptr(is_lazy) && mm != kernel_mm && !tick_nohz_full_cpu(smp_processor_id())) {
		kernel_call(leave_mm)(LEAVE_MM_ARGUMENTS);
		/*
		 * Only the CPU itself may clear its bit: a CPU that switches to an mm and finds the
		 * bit set does not set it again. The idle task still has its reference to the mm.
		 */
		if (MASKS_ARE_STALE)
			cpumask_clear_cpu(smp_processor_id(), mm_cpumask(mm));
		stat_add(STAT_SPARED_MM, 1);
	}
	call_original(tick_nohz_idle_stop_tick)();
}

static const struct hook hooks[] = { HOOK(tick_nohz_idle_stop_tick), {} };

/*
 * The sender of the flush has raised the mm's TLB generation with a locked instruction. A CPU that
 * switches to an mm first replaces loaded_mm, and reads the generation after a full barrier. So
 * either the sender sees the new loaded_mm here, or the CPU sees the generation and flushes itself.
 */
static bool has_user_mm(int cpu, void *flush)
{
	return READ_ONCE(*per_cpu_ptr(loaded_mm, cpu)) != kernel_mm;
}

static bool has_user_mm_to_flush(int cpu, void *flush)
{
	return has_user_mm(cpu, flush) && kernel_call(should_flush_tlb)(cpu, flush);
}

/*
 * The kernel skips idle CPUs by their flag is_lazy, which leave_mm() clears. Without this filter,
 * flushes of the earlier mms that still list such a CPU would wake it.
 */
static bool handle_user_flush(struct cross_call *call)
{
	if (!call->condition)
		call->condition = has_user_mm;
	else if (call->condition == kernel_condition)
		call->condition = has_user_mm_to_flush;
	return false;
}

static struct cross_call_filter filter = { "flush_tlb_func", handle_user_flush };

static int filter_flushes(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_FUNCTION(should_flush_tlb),
		KERNEL_VARIABLE("should_flush_tlb", kernel_condition),
	};
	int error = symbols_bind(symbols, ARRAY_SIZE(symbols), why);

	return error ?: cross_calls_add_filter(&filter, why);
}

static int check_user_flushes_are_ipis(struct reason *why)
{
	/*
	 * Their flush hypercalls skip a lazy CPU already, but would name one that has left its mm.
	 */
	if (hypervisor_is_type(X86_HYPER_MS_HYPERV) || hypervisor_is_type(X86_HYPER_XEN_PV))
		return refuse(why, -EOPNOTSUPP, "the kernel leaves user flushes to its hypervisor");
	return support_check_ipi_flushes(why);
}

int spare_mm_start(struct reason *why)
{
	static const struct symbol symbols[] = {
		KERNEL_FUNCTION(leave_mm),
		KERNEL_VARIABLE("cpu_tlbstate", loaded_mm),
		KERNEL_VARIABLE("cpu_tlbstate_shared", is_lazy),
		KERNEL_VARIABLE("init_mm", kernel_mm),
	};
	int error = support_check_reviewed(why) ?: check_user_flushes_are_ipis(why);

	error = error ?: symbols_bind(symbols, ARRAY_SIZE(symbols), why);
	error = error ?: kernel_types_check_layouts(layouts, why);
	error = error ?: hooks_install(HOOK_TABLES(hooks), &installed, why);
	if (error || !MASKS_ARE_STALE)
		return error;

	error = filter_flushes(why);
	if (error)
		hooks_remove(installed);
	return error;
}

void spare_mm_stop(void)
{
	hooks_remove(installed);
	if (MASKS_ARE_STALE)
		cross_calls_remove_filter(&filter);
}

// SPDX-License-Identifier: GPL-2.0-only
/*
 * An IPI does two things: it runs a function, and its sender waits until the CPU has interrupts
 * on. The kernel relies on that wait before it frees a page table, or forgets a patch of its text.
 * The hypercall can stand in for the function, but not for the wait. So it goes only to CPUs that
 * are asleep, which cannot be in the middle of anything. tests/flush/model/sleepers.pml is a model.
 */
#include <linux/context_tracking_state.h>
#include <linux/cpumask.h>
#include <linux/percpu.h>

#include "core/stats.h"
#include "transport/hypercall.h"
#include "broadcast/sleepers.h"

#ifdef RCU_DYNTICKS_IDX
#define CT_RCU_WATCHING RCU_DYNTICKS_IDX
#define CT_STATE_IDLE	CONTEXT_IDLE
#endif

static const struct {
	enum stat_id spared;
	enum stat_id interrupted;
} counters[] = {
	[BROADCAST_KERNEL] = { STAT_SPARED_KERNEL, STAT_INTERRUPTED_KERNEL },
	[BROADCAST_WALK] = { STAT_SPARED_WALK, STAT_INTERRUPTED_WALK },
	[BROADCAST_TEXT] = { STAT_SPARED_TEXT, STAT_INTERRUPTED_TEXT },
};

/* Used with preemption off. No interrupt may broadcast, so a CPU's mask has one user at a time. */
static struct cpumask __percpu *masks;

int sleepers_init(void)
{
	masks = __alloc_percpu(cpumask_size(), sizeof(long));
	return masks ? 0 : -ENOMEM;
}

void sleepers_exit(void)
{
	free_percpu(masks);
}

/*
 * Whether @cpu is idle and RCU is not watching it. An interrupt or NMI makes RCU watch the CPU
 * again. Never inlined, so that the tests' controls can falsify the answer.
 */
static noinline bool is_asleep(int cpu)
{
#ifdef CONFIG_CONTEXT_TRACKING_IDLE
	/* Pairs with the locked update on the way to sleep: what the CPU did before is over. */
	int state = atomic_read_acquire(&per_cpu_ptr(&context_tracking, cpu)->state);

	return (state & (CT_STATE_MASK | CT_RCU_WATCHING)) == CT_STATE_IDLE;
#else
	return false;
#endif
}

/* Takes this CPU, and all others that are awake, out of @cpus. Returns how many are left. */
static unsigned int keep_sleepers(struct cpumask *cpus)
{
	int cpu;

	__cpumask_clear_cpu(smp_processor_id(), cpus);
	for_each_cpu(cpu, cpus)
		if (!is_asleep(cpu))
			__cpumask_clear_cpu(cpu, cpus);
	return cpumask_weight(cpus);
}

/* Fills @sleepers with the CPUs that need no IPI, after flushing them. Returns their number. */
static unsigned int find_and_flush_sleepers(struct cpumask *sleepers, const struct flush *flush)
{
	unsigned int count;

	/*
	 * Orders the caller's stores before the reads of the online mask and of the CPUs' states.
	 * It pairs with the locked updates by which a CPU comes on line, or wakes: one that does so
	 * later finds those stores.
	 */
	smp_mb();
	cpumask_copy(sleepers, cpu_online_mask);
	count = keep_sleepers(sleepers);
	if (!count || !flush)
		return count;

	/*
	 * A sleeper may wake, and act on an old translation or instruction, before the hypercall
	 * reaches it. So only those are spared that are seen asleep again afterwards.
	 */
	return flush_by_hypercall(sleepers, flush) ? keep_sleepers(sleepers) : 0;
}

bool broadcast_sparing_sleepers(enum broadcast_kind kind, const struct flush *flush,
				smp_call_func_t function, void *argument)
{
	struct cpumask *cpus;
	unsigned int spared;

	/*
	 * Protects this CPU's mask. It also keeps CPUs on line, as taking one off needs
	 * stop_machine().
	 */
	preempt_disable();
	cpus = this_cpu_ptr(masks);
	spared = find_and_flush_sleepers(cpus, flush);
	if (spared) {
		cpumask_andnot(cpus, cpu_online_mask, cpus);
		on_each_cpu_mask(cpus, function, argument, true);
	}
	stat_add(counters[kind].spared, spared);
	stat_add(counters[kind].interrupted, num_online_cpus() - 1 - spared);
	preempt_enable();
	return spared;
}

static bool submit_flush(struct pvflush_batch *batch, const struct flush *flush)
{
	if (flush_is_full(flush))
		pvflush_batch_add_flush_all(batch);
	else
		pvflush_batch_add_flush_range(batch, flush->start, flush->end);
	return hypercall_submit(batch) == PVFLUSH_STATUS_OK;
}

bool flush_by_hypercall(const struct cpumask *named, const struct flush *flush)
{
	unsigned long irq_flags;
	struct pvflush_batch *batch = hypercall_begin(&irq_flags);
	int cpu, self = smp_processor_id();
	bool done = true;

	for_each_cpu(cpu, named) {
		if (cpu == self || pvflush_batch_add_vcpu(batch, cpu_physical_id(cpu)))
			continue;

		/* This APIC id lies outside the batch's window. */
		done = submit_flush(batch, flush);
		if (!done)
			break;
		pvflush_batch_init(batch);
		pvflush_batch_add_vcpu(batch, cpu_physical_id(cpu));
	}
	done = done && (!batch->set_words || submit_flush(batch, flush));
	hypercall_end(irq_flags);
	return done;
}

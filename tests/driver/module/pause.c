// SPDX-License-Identifier: GPL-2.0-only
/*
 * Puts one task to sleep as it enters a kernel function, so that a test can act in the middle of
 * its work. The function must be one that may sleep there.
 */
#include <linux/kprobes.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/sched/signal.h>
#include <linux/static_call.h>
#include <linux/wait_bit.h>

#define HUGE_ORDER (PMD_SHIFT - PAGE_SHIFT)

/* Whatever the function takes and returns travels in these registers. */
typedef long any_function(long a, long b, long c, long d, long e, long f);

/* IBT forbids reaching it through a pointer. */
DEFINE_STATIC_CALL_NULL(paused_function, any_function);

static struct kprobe probe, arming;
static struct kprobe *probes[] = { &probe, &arming };

static char *function = "";
module_param(function, charp, 0);
MODULE_PARM_DESC(function, "Where the task pauses");

static bool huge_only;
module_param(huge_only, bool, 0);
MODULE_PARM_DESC(huge_only, "The function is the page allocator: count only requests for 2 MiB");

static uint nth = 1;
module_param(nth, uint, 0644);
MODULE_PARM_DESC(nth, "At which of its calls. A write has the task pause once more");

static char *after;
module_param(after, charp, 0);
MODULE_PARM_DESC(after, "Count those calls only once the task has called this function");

static int pid;
module_param(pid, int, 0644);
MODULE_PARM_DESC(pid, "The task");

static char *name = "";
module_param(name, charp, 0);
MODULE_PARM_DESC(name, "Or the name of a task that has yet to start");

static bool armed;
module_param(armed, bool, 0644);
MODULE_PARM_DESC(armed, "Whether the task has called that function. Write N to wait for it again");

static bool paused, workers_paused;

static int set_paused(const char *text, const struct kernel_param *param)
{
	int error = param_set_bool(text, param);

	/* The store must be seen by a task that the wake-up finds not yet waiting. */
	smp_mb();
	wake_up_var(param->arg);
	return error;
}

static const struct kernel_param_ops paused_ops = { .set = set_paused, .get = param_get_bool };

module_param_cb(paused, &paused_ops, &paused, 0644);
MODULE_PARM_DESC(paused, "Y while the task sleeps. Write N to let it go on");
module_param_cb(workers_paused, &paused_ops, &workers_paused, 0644);
MODULE_PARM_DESC(workers_paused, "While Y, the driver's workers sleep there too");

/* Exported, but declared in a header that is private to RCU. */
bool rcu_gp_is_expedited(void);

static int get_expedited(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%d\n", rcu_gp_is_expedited());
}

static const struct kernel_param_ops expedited_ops = { .get = get_expedited };

module_param_cb(expedited, &expedited_ops, NULL, 0444);
MODULE_PARM_DESC(expedited, "Whether the reader's own RCU grace periods would be expedited");

static int get_huge_pfns(char *buffer, const struct kernel_param *param)
{
	int length = 0;

	for (unsigned long pfn = 0; pfn < node_end_pfn(0); pfn += BIT(HUGE_ORDER)) {
		struct page *page = pfn_to_online_page(pfn);

		if (page && PageHuge(page))
			length += sysfs_emit_at(buffer, length, "%lu\n", pfn);
	}
	return length;
}

static const struct kernel_param_ops huge_pfns_ops = { .get = get_huge_pfns };

module_param_cb(huge_pfns, &huge_pfns_ops, NULL, 0444);
MODULE_PARM_DESC(huge_pfns, "The first frame of each 2 MiB page, in the pool or not yet");

static bool is_worker(void)
{
	return !strcmp(current->comm, "pvflush-worker");
}

static long sleep_and_call(long a, long b, long c, long d, long e, long f)
{
	bool *flag = is_worker() ? &workers_paused : &paused;

	if (flag == &paused)
		WRITE_ONCE(paused, true);
	wait_var_event(flag, !READ_ONCE(*flag));
	return static_call(paused_function)(a, b, c, d, e, f);
}

static bool is_time_to_pause(const struct pt_regs *regs)
{
	if (in_task() && is_worker())
		return READ_ONCE(workers_paused);
	if (!in_task() || !armed ||
	    (current->pid != READ_ONCE(pid) && strcmp(current->comm, name) != 0))
		return false;
	return (!huge_only || (uint)regs->si == HUGE_ORDER) && nth && !--nth;
}

static int on_entry(struct kprobe *unused, struct pt_regs *regs)
{
	if (!is_time_to_pause(regs))
		return 0;

	instruction_pointer_set(regs, (unsigned long)sleep_and_call);
	return 1;
}

static int arm(struct kprobe *unused, struct pt_regs *regs)
{
	armed |= current->pid == READ_ONCE(pid);
	return 0;
}

static int __init pause_init(void)
{
	int error;

	probe = (struct kprobe){ .symbol_name = function, .pre_handler = on_entry };
	arming = (struct kprobe){ .symbol_name = after, .pre_handler = arm };
	armed = !after;
	error = register_kprobes(probes, after ? 2 : 1);
	/* In time, since the test names the task only after loading this. */
	if (!error)
		static_call_update(paused_function, (any_function *)probe.addr);
	return error;
}
module_init(pause_init);

/* The test unloads this only after the task has ended. */
static void __exit pause_exit(void)
{
	unregister_kprobes(probes, after ? 2 : 1);
}
module_exit(pause_exit);

MODULE_DESCRIPTION("Pauses a task inside the kernel for the pvflush tests");
MODULE_LICENSE("GPL");

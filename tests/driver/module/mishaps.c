// SPDX-License-Identifier: GPL-2.0-only
/*
 * Makes rare things happen at a chosen moment, with and without the driver alike. Debian's
 * kernels have no fault injection, so kprobes change the arguments of the calls that are to fail.
 * Each parameter acts for as long as the module is loaded.
 */
#include <linux/kprobes.h>
#include <linux/memory_hotplug.h>
#include <linux/mm.h>
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>
#include <linux/version.h>
#include <linux/vmstat.h>

/* The function that every request for pages passes. */
#if LINUX_VERSION_CODE >= KERNEL_VERSION(6, 14, 0)
#define ALLOCATOR "__alloc_frozen_pages_noprof"
#elif LINUX_VERSION_CODE >= KERNEL_VERSION(6, 10, 0)
#define ALLOCATOR "__alloc_pages_noprof"
#else
#define ALLOCATOR "__alloc_pages"
#endif

#define HUGE_ORDER	 (PMD_SHIFT - PAGE_SHIFT)
#define IMPOSSIBLE_ORDER 30
#define UNKNOWN_VERSION	 0xffffU
#define VERSION_OFFSET	 16

static int pid;
module_param(pid, int, 0644);
MODULE_PARM_DESC(pid, "The process whose allocations fail. Those of the driver's workers fail too");

static uint fail_vmemmap;
module_param(fail_vmemmap, uint, 0644);
MODULE_PARM_DESC(fail_vmemmap, "Of N requests for small pages that may fail, fail two in a row");

static uint requests;
module_param(requests, uint, 0644);
MODULE_PARM_DESC(requests, "Counts them. Set to 1, the first failures come as late as they can");

static uint vmemmap_budget;
module_param(vmemmap_budget, uint, 0644);
MODULE_PARM_DESC(vmemmap_budget, "Let requests that may fail have less than N small pages in all");

static bool fail_blocks;
module_param(fail_blocks, bool, 0644);
MODULE_PARM_DESC(fail_blocks, "Fail every request for 2 to 8 pages that may fail");

static bool fail_tables;
module_param(fail_tables, bool, 0644);
MODULE_PARM_DESC(fail_tables, "Fail every request for a kernel page table");

static ulong memory_floor;
module_param(memory_floor, ulong, 0644);
MODULE_PARM_DESC(memory_floor, "Fail requests for 2 MiB that would leave less than N pages free");

static bool fail_first_hard_try;
module_param(fail_first_hard_try, bool, 0644);
MODULE_PARM_DESC(fail_first_hard_try,
		 "Fail the first request for 2 MiB, and all that do not try hard");

static uint kill_at;
module_param(kill_at, uint, 0644);
MODULE_PARM_DESC(kill_at, "Send SIGKILL at the Nth request for 2 MiB");

static uint strikes;
module_param(strikes, uint, 0644);
MODULE_PARM_DESC(strikes, "Counts the failures, and the requests for 2 MiB from SIGKILL on");

static char *spoil_hypercall = "";
module_param(spoil_hypercall, charp, 0);
MODULE_PARM_DESC(spoil_hypercall, "Give each of the driver's batches a bad 'version' or 'address'");

static bool drop_user_flushes;
module_param(drop_user_flushes, bool, 0);
MODULE_PARM_DESC(drop_user_flushes, "Keep the flushes of a task named 'remapping' from other CPUs");

static int exhaust_node = NUMA_NO_NODE;
module_param(exhaust_node, int, 0);
MODULE_PARM_DESC(exhaust_node, "Take all free memory of this node");

static LIST_HEAD(taken);

/* A program cannot tell, since its fault clears the page again. */
static int count_unzeroed(char *buffer, const struct kernel_param *param)
{
	unsigned int count = 0;
	int nid;

	for_each_node_state(nid, N_MEMORY) {
		for (unsigned long pfn = ALIGN(node_start_pfn(nid), BIT(HUGE_ORDER));
		     pfn < node_end_pfn(nid); pfn += BIT(HUGE_ORDER)) {
			struct page *page = pfn_to_online_page(pfn);

			if (page && PageHuge(page) && memchr_inv(page_address(page), 0, PMD_SIZE))
				count++;
			cond_resched();
		}
	}
	return sysfs_emit(buffer, "%u\n", count);
}

static const struct kernel_param_ops unzeroed_ops = { .get = count_unzeroed };
module_param_cb(unzeroed, &unzeroed_ops, NULL, 0444);
MODULE_PARM_DESC(unzeroed, "Counts the pieces of 2 MiB of huge pages that are not all zeros");

static bool is_for_table(gfp_t gfp)
{
	gfp_t optional = __GFP_COMP | __GFP_NOWARN | __GFP_DIRECT_RECLAIM;

	return (gfp | optional) == (GFP_KERNEL | __GFP_ZERO | optional);
}

static bool may_fail(gfp_t gfp)
{
	return gfp & (__GFP_NORETRY | __GFP_RETRY_MAYFAIL) ||
	       (is_for_table(gfp) && !gfpflags_allow_blocking(gfp));
}

static bool exceeds_budget(gfp_t gfp, uint order)
{
	/* Slabs are compound pages, and vmemmap is not. */
	if (!vmemmap_budget || gfp & __GFP_COMP)
		return false;
	if (vmemmap_budget <= BIT(order))
		return true;
	vmemmap_budget -= BIT(order);
	return false;
}

static bool vmemmap_request_fails(gfp_t gfp, uint order)
{
	if (order > PAGE_ALLOC_COSTLY_ORDER || !may_fail(gfp))
		return false;
	return (fail_blocks && order) || (fail_vmemmap && ++requests % fail_vmemmap < 2) ||
	       exceeds_budget(gfp, order);
}

/* With those on the CPUs' own lists, where freed vmemmap goes first. */
static unsigned long count_free_pages(void)
{
	unsigned long count = 0;
	int nid, cpu;

	for_each_node_state(nid, N_MEMORY) {
		struct zone *zones = NODE_DATA(nid)->node_zones;

		for (struct zone *zone = zones; zone < zones + MAX_NR_ZONES; zone++) {
			if (!populated_zone(zone))
				continue;
			count += zone_page_state_snapshot(zone, NR_FREE_PAGES);
			for_each_online_cpu(cpu)
				count += READ_ONCE(per_cpu_ptr(zone->per_cpu_pageset, cpu)->count);
		}
	}
	return count;
}

static bool request_fails(gfp_t gfp, uint order)
{
	if (order == HUGE_ORDER && fail_first_hard_try)
		return !strikes || !(gfp & __GFP_RETRY_MAYFAIL);
	if (order == HUGE_ORDER)
		return memory_floor && count_free_pages() < memory_floor + BIT(order);
	return vmemmap_request_fails(gfp, order) || (fail_tables && !order && is_for_table(gfp));
}

/* Counts a request for 2 MiB towards @kill_at, and tells whether the process has had its signal. */
static bool is_killed(void)
{
	struct task_struct *task;
	bool killed;

	rcu_read_lock();
	task = pid_task(find_pid_ns(READ_ONCE(pid), &init_pid_ns), PIDTYPE_PID);
	if (task && kill_at && !--kill_at)
		kill_pid(task_tgid(task), SIGKILL, 1);
	killed = task && fatal_signal_pending(task);
	rcu_read_unlock();
	return killed;
}

/* The arguments are the flags and the order. */
static int before_allocation(struct kprobe *probe, struct pt_regs *regs)
{
	gfp_t gfp = (__force gfp_t)regs->di;
	uint order = regs->si;

	if (!in_task() || !READ_ONCE(pid) ||
	    (current->tgid != READ_ONCE(pid) && strcmp(current->comm, "pvflush-worker") != 0))
		return 0;

	if (order == HUGE_ORDER && is_killed())
		strikes++;

	if (request_fails(gfp, order)) {
		regs->di = (__force unsigned long)(gfp | __GFP_NOWARN);
		regs->si = IMPOSSIBLE_ORDER;
		strikes++;
	}
	return 0;
}

static int before_hypercall(struct kprobe *probe, struct pt_regs *regs)
{
	if (!strcmp(spoil_hypercall, "version"))
		*(u32 *)(regs->di + VERSION_OFFSET) = UNKNOWN_VERSION;
	else
		regs->di += sizeof(u64);
	return 0;
}

static bool is_this_cpu(int cpu, void *unused)
{
	return cpu == smp_processor_id();
}

/* The first argument chooses among the CPUs of the fifth. */
static int before_cross_call(struct kprobe *probe, struct pt_regs *regs)
{
	if (!strcmp(current->comm, "remapping") && regs->r8 != (unsigned long)cpu_online_mask)
		regs->di = (unsigned long)is_this_cpu;
	return 0;
}

static struct kprobe allocation = { .symbol_name = ALLOCATOR, .pre_handler = before_allocation };
static struct kprobe hypercall = { .symbol_name = "pvflush:hypercall_submit",
				   .pre_handler = before_hypercall };
static struct kprobe cross_call = { .symbol_name = "on_each_cpu_cond_mask",
				    .pre_handler = before_cross_call };
static struct kprobe *probes[3];
static int probe_count;

static void take_free_memory(int nid)
{
	/* Down into the reserves, so that what other tasks give back does not help. */
	gfp_t gfp = __GFP_THISNODE | __GFP_MEMALLOC | __GFP_NOWARN | __GFP_COMP;

	for (int order = HUGE_ORDER; order >= 0; order--) {
		struct page *page;

		while ((page = alloc_pages_node(nid, gfp, order)))
			list_add(&page->lru, &taken);
	}
}

static int __init mishaps_init(void)
{
	int error;

	probes[probe_count++] = &allocation;
	if (*spoil_hypercall)
		probes[probe_count++] = &hypercall;
	if (drop_user_flushes)
		probes[probe_count++] = &cross_call;

	error = register_kprobes(probes, probe_count);
	if (!error && exhaust_node != NUMA_NO_NODE)
		take_free_memory(exhaust_node);
	return error;
}
module_init(mishaps_init);

static void __exit mishaps_exit(void)
{
	struct page *page, *next;

	unregister_kprobes(probes, probe_count);
	list_for_each_entry_safe(page, next, &taken, lru)
		__free_pages(page, compound_order(page));
}
module_exit(mishaps_exit);

MODULE_DESCRIPTION("Failed allocations, signals and bad hypercalls for the pvflush tests");
MODULE_LICENSE("GPL");

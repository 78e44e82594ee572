// SPDX-License-Identifier: GPL-2.0-only
/* A real livepatch of the kernel function that the parameter names. It counts its calls. */
#include <linux/livepatch.h>
#include <linux/module.h>
#include <linux/smp.h>
#include <linux/workqueue.h>

static char *function = "tlb_remove_table_sync_one";
module_param(function, charp, 0);

static atomic_t calls;
module_param_named(calls, calls.counter, int, 0444);

/* Stands in for tlb_remove_table_smp_sync(), which the kernel runs on the other CPUs. */
static void count_call(void *unused)
{
	atomic_inc(&calls);
}

static void do_nothing(void *unused)
{
}

/* Stands in for tlb_remove_table_sync_one(). */
static void count_and_wait_for_walkers(void)
{
	atomic_inc(&calls);
	smp_call_function(do_nothing, NULL, true);
}

/* Stands in for free_hpage_workfn(), which runs only for surplus pages. The test makes none. */
static void never_called(struct work_struct *work)
{
	WARN_ON(1);
}

static void *replacement_for(const char *name)
{
	if (!strcmp(name, "tlb_remove_table_smp_sync"))
		return count_call;
	if (!strcmp(name, "tlb_remove_table_sync_one"))
		return count_and_wait_for_walkers;
	return never_called;
}

static struct klp_func functions[2];
static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init live_patch_init(void)
{
	functions[0].old_name = function;
	functions[0].new_func = replacement_for(function);
	return klp_enable_patch(&patch);
}
module_init(live_patch_init);

static void __exit live_patch_exit(void)
{
}
module_exit(live_patch_exit);

MODULE_DESCRIPTION("A livepatch for the pvflush tests");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");

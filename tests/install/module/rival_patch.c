// SPDX-License-Identifier: GPL-2.0-only
/* A livepatch of a function that the driver hooks on every series. */
#include <linux/livepatch.h>
#include <linux/module.h>
#include <linux/workqueue.h>

/* The test makes no surplus pages, which are all that would come here. */
static void replacement(struct work_struct *work)
{
	WARN_ON(1);
}

static struct klp_func functions[] = {
	{ .old_name = "free_hpage_workfn", .new_func = replacement },
	{},
};
static struct klp_object objects[] = { { .funcs = functions }, {} };
static struct klp_patch patch = { .mod = THIS_MODULE, .objs = objects };

static int __init rival_init(void)
{
	return klp_enable_patch(&patch);
}
module_init(rival_init);

static void __exit rival_exit(void)
{
}
module_exit(rival_exit);

MODULE_DESCRIPTION("A livepatch that competes with pvflush, for its tests");
MODULE_LICENSE("GPL");
MODULE_INFO(livepatch, "Y");

// SPDX-License-Identifier: GPL-2.0-only
/* /sys/module/pvflush/parameters, which are also the load-time parameters. */
#include <linux/moduleparam.h>
#include <linux/string.h>
#include <linux/sysfs.h>

#include "core/features.h"
#include "flush/flush.h"

static int set_switch(const char *text, const struct kernel_param *param)
{
	const enum feature_switch *which = param->arg;
	bool on = true;

	/* A bare name on the command line means 1. */
	if (text && kstrtobool(text, &on))
		return -EINVAL;

	features_set_switch(*which, on);
	return 0;
}

static int get_switch(char *buffer, const struct kernel_param *param)
{
	const enum feature_switch *which = param->arg;

	return sysfs_emit(buffer, "%d\n", features_get_switch(*which));
}

static const struct kernel_param_ops switch_ops = {
	.flags = KERNEL_PARAM_OPS_FL_NOARG,
	.set = set_switch,
	.get = get_switch,
};

static enum feature_switch hypercall_switch = SWITCH_HYPERCALL;
module_param_cb(hypercall, &switch_ops, &hypercall_switch, 0644);
MODULE_PARM_DESC(hypercall, "Use the pvflush hypercall where the VMM serves it (default 1)");

static enum feature_switch batch_switch = SWITCH_BATCH;
module_param_cb(batch, &switch_ops, &batch_switch, 0644);
MODULE_PARM_DESC(batch, "Batch HugeTLB vmemmap work (default 1)");

static enum feature_switch discard_switch = SWITCH_DISCARD;
module_param_cb(discard, &switch_ops, &discard_switch, 0644);
MODULE_PARM_DESC(discard, "Give freed huge pages back to a host that asks for them (default 1)");

static const char *const route_names[] = {
	[ROUTE_AUTO] = "auto",
	[ROUTE_HUGETLB] = "hugetlb",
	[ROUTE_ALL] = "all",
};

static int set_route(const char *text, const struct kernel_param *param)
{
	int route = sysfs_match_string(route_names, text);

	if (route < 0)
		return route;

	flush_set_route(route);
	return 0;
}

static int get_route(char *buffer, const struct kernel_param *param)
{
	return sysfs_emit(buffer, "%s\n", route_names[flush_get_route()]);
}

static const struct kernel_param_ops route_ops = { .set = set_route, .get = get_route };

module_param_cb(route, &route_ops, NULL, 0644);
MODULE_PARM_DESC(route, "Kernel flushes that use the hypercall: auto (default), hugetlb or all");

// SPDX-License-Identifier: GPL-2.0-only
/* Load and unload, in order. */
#include <linux/module.h>

#include "core/features.h"
#include "flush/timer.h"
#include "core/hooks.h"
#include "hugetlb/hvo.h"
#include "flush/hypercall.h"
#include "pin/pin.h"
#include "core/sysfs.h"
#include "core/version.h"

static void stop_features(void)
{
	features_exit();
	hooks_wait_until_unused();
}

static int add_interfaces(void)
{
	int error = pvflush_sysfs_init();

	if (error)
		return error;

	error = pin_device_init();
	if (error)
		pvflush_sysfs_exit();
	return error;
}

static int __init pvflush_init(void)
{
	int error = hypercall_init();

	if (error)
		return error;

	flush_timer_init();
	hvo_init();
	features_init();
	error = add_interfaces();
	if (error) {
		flush_timer_exit();
		stop_features();
		hypercall_exit();
	}
	return error;
}
module_init(pvflush_init);

static void __exit pvflush_exit(void)
{
	pin_device_exit();
	pvflush_sysfs_exit();
	flush_timer_exit();
	stop_features();
	hypercall_exit();
}
module_exit(pvflush_exit);

MODULE_DESCRIPTION("Batched HugeTLB vmemmap work and paravirtual kernel TLB flushes");
MODULE_LICENSE("GPL");
MODULE_VERSION(PVFLUSH_DRIVER_VERSION);

// SPDX-License-Identifier: GPL-2.0-only
/* Puts the parts together: which features this build has, and the order of load and unload. */
#include <linux/module.h>

#include "broadcast/choice.h"
#include "broadcast/flush.h"
#include "broadcast/sleepers.h"
#include "broadcast/spare.h"
#include "broadcast/timer.h"
#include "core/features.h"
#include "core/sysfs.h"
#include "pin/device.h"
#include "shared/kernel/hooks.h"
#include "shared/kernel/livepatch.h"
#include "shared/kernel/standing.h"
#include "shared/kernel/version.h"
#include "transport/hypercall.h"
#include "transport/hyperv.h"
#include "transport/kvm.h"
#include "transport/table.h"

#ifdef PVFLUSH_HUGETLB
#include "backing/backing.h"
#include "hugetlb/hvo.h"
#include "hugetlb/ops.h"
#include "hugetlb/tend/census.h"
#include "hugetlb/tend/optimize_pool.h"
#include "hugetlb/tend/prezero.h"
#include "hugetlb/zero/once.h"

static void init_hvo(void)
{
	hvo_init(&folder_ops);
}
#endif

/* The feature flush starts the transport. The features host_module and hyperv only tell which. */
static int require_host_module(struct reason *why)
{
	return transport_require_in_use(&kvm_transport, why);
}

/* Most hosts have no module, which is no news for the log. */
static bool host_has_module(enum feature_id id, struct reason *why)
{
	return !transport_check(&kvm_transport, PVFLUSH_FEATURE_FLUSH, "flushes", why);
}

static int require_hyperv(struct reason *why)
{
	return transport_require_in_use(&hyperv_transport, why);
}

/* hyperv=1 asks for Hyper-V only where no better transport serves. */
static bool needs_hyperv(enum feature_id id)
{
	struct reason ignored;

	return features_get_switch(SWITCH_HYPERV) && !feature_is_on(FEATURE_FLUSH, &ignored);
}

static const struct feature_ops feature_ops[FEATURE_COUNT] = {
	[FEATURE_FLUSH] = { flush_start, flush_stop, .must_restart = flush_must_restart },
	[FEATURE_HOST_MODULE] = { require_host_module, .is_chosen = host_has_module },
	[FEATURE_HYPERV] = { require_hyperv, .is_asked_for = needs_hyperv },
	[FEATURE_SPARE_KERNEL] = { spare_kernel_start, spare_kernel_stop, spare_is_chosen,
				   spare_names },
	[FEATURE_SPARE_WALK] = { spare_walk_start, spare_walk_stop, spare_is_chosen, spare_names },
	[FEATURE_SPARE_TEXT] = { spare_text_start, spare_text_stop, spare_is_chosen, spare_names },
	[FEATURE_SPARE_MM] = { spare_mm_start, spare_mm_stop, spare_is_chosen, spare_names },
#ifdef PVFLUSH_HUGETLB
	[FEATURE_HVO] = { hvo_start, hvo_stop, .init = init_hvo, .drain = hvo_drain },
	[FEATURE_WORKERS] = { hvo_start_workers, hvo_stop_workers },
	[FEATURE_GIGANTIC] = { hvo_start_gigantic, hvo_stop_gigantic },
	[FEATURE_ZERO_ONCE] = { zero_once_start, zero_once_stop },
	[FEATURE_POPULATE] = { populate_start, populate_stop },
	[FEATURE_DISCARD] = { discard_start, discard_stop },
	[FEATURE_ENABLE_HVO] = { hvo_enable, hvo_disable },
	[FEATURE_OPTIMIZE_POOL] = { optimize_pool_start, optimize_pool_stop },
	[FEATURE_PREZERO] = { prezero_start, prezero_stop },
#endif
};

static const struct attribute_group *more_files[] = {
	&transport_files,
#ifdef PVFLUSH_HUGETLB
	&saved_bytes_files,
	&optimized_files,
	&zeroed_files,
#endif
	NULL,
};

/* Whoever turned HVO on because the driver batches it should learn that resizes are slow now. */
static void warn_of_unbatched_hvo(void)
{
	struct reason why, ignored;
	unsigned long sysctl;

	if (feature_is_on(FEATURE_HVO, &why) || !features_get_switch(SWITCH_BATCH))
		return;
	if (!symbol_find("vmemmap_optimize_enabled", &sysctl, &ignored) && *(const bool *)sysctl)
		pr_warn("vm.hugetlb_optimize_vmemmap is 1, but HVO is not batched: %s\n", why.text);
}

static void on_livepatch_change(void)
{
	struct reason ignored;

	features_reconsider();
	if (livepatch_check_absent(&ignored))
		warn_of_unbatched_hvo();
}

static void stop_features(void)
{
	flush_timer_exit();
	features_exit();
	hooks_wait_until_unused();
	standing_unwatch();
	livepatch_unwatch();
	hypercall_exit();
	sleepers_exit();
}

static int __init pvflush_init(void)
{
	int error = sleepers_init() ?: hypercall_init();

	if (error) {
		sleepers_exit();
		return error;
	}

	flush_timer_init();
	livepatch_watch(on_livepatch_change);
	standing_watch(features_reconsider);
	features_init(feature_ops);
	warn_of_unbatched_hvo();

	error = pvflush_sysfs_init(more_files);
	if (error)
		goto stop;
	error = pin_device_init();
	if (!error)
		return 0;

	pvflush_sysfs_exit();
stop:
	stop_features();
	return error;
}
module_init(pvflush_init);

static void __exit pvflush_exit(void)
{
	pin_device_exit();
	pvflush_sysfs_exit();
	stop_features();
}
module_exit(pvflush_exit);

MODULE_DESCRIPTION("Batched HugeTLB vmemmap work and paravirtual kernel TLB flushes");
MODULE_LICENSE("GPL");
MODULE_VERSION(PVFLUSH_MODULE_VERSION);

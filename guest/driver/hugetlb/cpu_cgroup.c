// SPDX-License-Identifier: GPL-2.0-only
#include <linux/cgroup.h>

#include "hugetlb/cpu_cgroup.h"
#include "shared/kernel/kernel_types.h"
#include "shared/kernel/symbols.h"

#ifdef CONFIG_CFS_BANDWIDTH

/* The handler of cpu.cfs_quota_us. It serves both versions of cgroups, and ignores @file. */
DEFINE_KERNEL_CALL(s64, cpu_quota_read_s64,
		   (struct cgroup_subsys_state * group, struct cftype *file));
DEFINE_KERNEL_CALL(void, __cgroup_account_cputime, (struct cgroup * group, u64 nanoseconds));

int cpu_cgroup_bind(struct reason *why)
{
	static const struct symbol account = KERNEL_FUNCTION(__cgroup_account_cputime);
	static const struct symbol new_name = KERNEL_FUNCTION(cpu_quota_read_s64);
	static const struct symbol old_name =
		KERNEL_FUNCTION_AS(cpu_quota_read_s64, "cpu_cfs_quota_read_s64");
	static const struct layout layouts[] = {
		OFFSET_OF(task_struct, cgroups),
		OFFSET_OF(css_set, subsys),
		OFFSET_OF(css_set, dfl_cgrp),
		OFFSET_OF(cgroup_subsys_state, parent),
		VALUE_OF(cgroup_subsys_id, cpu_cgrp_id),
		{},
	};
	int error = symbols_bind(&new_name, 1, why);

	if (error)
		error = symbols_bind(&old_name, 1, why);
	return error ?: symbols_bind(&account, 1, why) ?: kernel_types_check_layouts(layouts, why);
}

bool cpu_cgroup_has_quota(void)
{
	struct cgroup_subsys_state *group;
	bool limited = false;

	rcu_read_lock();
	for (group = task_css(current, cpu_cgrp_id); group->parent; group = group->parent)
		limited |= kernel_call(cpu_quota_read_s64)(group, NULL) >= 0;
	rcu_read_unlock();
	return limited;
}

void cpu_cgroup_add_usage(u64 nanoseconds)
{
	unsigned long irq_flags;
	struct cgroup *group;

	rcu_read_lock();
	group = task_dfl_cgroup(current);
	/* The tick adds to the same counter of this CPU. The root's usage is the whole machine's. */
	local_irq_save(irq_flags);
	if (cgroup_parent(group))
		kernel_call(__cgroup_account_cputime)(group, nanoseconds);
	local_irq_restore(irq_flags);
	rcu_read_unlock();
}

#else

int cpu_cgroup_bind(struct reason *why)
{
	return 0;
}

bool cpu_cgroup_has_quota(void)
{
	return false;
}

void cpu_cgroup_add_usage(u64 nanoseconds)
{
}

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "hugetlb/isolation.h"
#include "shared/kernel/symbols.h"

static cpumask_var_t *workqueue_cpus;

int isolation_bind(struct reason *why)
{
	static const struct symbol mask = KERNEL_VARIABLE("wq_unbound_cpumask", workqueue_cpus);

	return symbols_bind(&mask, 1, why);
}

const struct cpumask *background_cpus(void)
{
	return *workqueue_cpus;
}

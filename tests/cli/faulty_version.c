// SPDX-License-Identifier: GPL-2.0-only
/*
 * Linked into a copy of pvflush-workload, which then takes any kernel for 6.12.117. Debian does not
 * keep offering the builds whose HVO is broken, so a test cannot count on booting one.
 */
#include "shared/lib/kernel_version.h"

/* NOLINTBEGIN(bugprone-reserved-identifier): the linker's --wrap fixes the name. */
struct kernel_version __wrap_kernel_version_running(void);

struct kernel_version __wrap_kernel_version_running(void)
{
	return (struct kernel_version){ 6, 12, 117 };
}
/* NOLINTEND(bugprone-reserved-identifier) */

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one place that decides whether the driver may touch this kernel. Both return 0, or an
 * error with the reason that features/ shows.
 */
#ifndef PVFLUSH_SUPPORT_H
#define PVFLUSH_SUPPORT_H

#include "core/reason.h"

/* For any hook or hypercall. */
int support_check_kernel(struct reason *why);

/*
 * For the hugetlb hooks, which also rely on what the kernel's functions do. So the kernel must be
 * a checked one, or qualified. Always fails in a build without hugetlb code.
 */
int support_check_hugetlb(struct reason *why);

#endif

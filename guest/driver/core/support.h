/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one place that decides whether the driver may touch this kernel. Each check returns 0, or
 * an error with the reason that features/ shows.
 */
#ifndef PVFLUSH_SUPPORT_H
#define PVFLUSH_SUPPORT_H

#include "shared/kernel/reason.h"

/* For any hook or hypercall. */
int support_check_kernel(struct reason *why);

/* For hooks on TLB flushes, which are of no use where the processor broadcasts them. */
int support_check_ipi_flushes(struct reason *why);

/*
 * For hooks that also rely on what the kernel's functions do. So the series must have a row in the
 * table, and the kernel be a checked one, or qualified.
 */
int support_check_series(struct reason *why);

/* The same, for the hugetlb hooks. Always fails in a build without hugetlb code. */
int support_check_hugetlb(struct reason *why);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one place that decides whether the driver may touch this kernel. Each check returns 0, or
 * an error with the reason that features/ shows. standing_watch() must have been called.
 */
#ifndef PVFLUSH_SUPPORT_H
#define PVFLUSH_SUPPORT_H

#include "shared/kernel/reason.h"

/* For any hook or hypercall. */
int support_check_kernel(struct reason *why);

/* For hooks on TLB flushes, which are of no use where the processor broadcasts them. */
int support_check_ipi_flushes(struct reason *why);

/*
 * For hooks that skip the bodies of the kernel's functions, or rely on what those do in ways that
 * "pvflush qualify" does not test. The kernel's fingerprint must be a reviewed one, unless force=1.
 */
int support_check_reviewed(struct reason *why);

/*
 * For the hugetlb hooks. Where those are thin, a pass of "pvflush qualify" does as well as a review.
 * The kernel must have HVO that faulty.table does not list, whatever force says. Always fails in a
 * driver that is built without hugetlb code.
 */
int support_check_hugetlb(struct reason *why);

/* For turning HVO on: the running kernel must be known not to be in faulty.table. */
int support_check_enable_hvo(struct reason *why);

#endif

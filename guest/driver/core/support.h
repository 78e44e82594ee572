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
 * For hooks that also rely on what the kernel's functions do. The series must have a row in
 * kernels.table, and the build must be checked or qualified, unless force=1.
 */
int support_check_series(struct reason *why);

/*
 * For the hugetlb hooks: support_check_series(), and the kernel must have HVO that faulty.table
 * does not list, whatever force says. Always fails in a driver that is built without hugetlb code.
 */
int support_check_hugetlb(struct reason *why);

/* For turning HVO on: the running kernel must be known not to be in faulty.table. */
int support_check_enable_hvo(struct reason *why);

/* The running kernel is "checked", "qualified", "unchecked", "unsupported" or "faulty". */
const char *support_kernel_status(void);

#endif

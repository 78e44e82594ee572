/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The one place that decides whether the driver may touch this kernel. Each check returns 0, or
 * an error with the reason that features/ shows.
 *
 * The kernel's standing is settled when the driver is built, from the fingerprint of its image (see
 * identify_kernel.sh). That standing holds only if the running kernel has that image's build id.
 */
#ifndef PVFLUSH_SUPPORT_H
#define PVFLUSH_SUPPORT_H

#include "shared/kernel/reason.h"

/* Reads the running kernel's build id. Call it once, before any feature starts. */
void support_init(void);

/*
 * Takes the id of code that has passed "pvflush qualify". modprobe.d may list the ids of several
 * kernels, so another kernel's is ignored. A pass can come at any time, and is never taken back.
 */
void support_add_pass(const char *id);
/* This kernel's id if support_add_pass() has had it, and otherwise "". */
const char *support_passed_id(void);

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

/* The running kernel's standing: one of identify_kernel.sh's, or "qualified". */
const char *support_kernel_status(void);

#endif

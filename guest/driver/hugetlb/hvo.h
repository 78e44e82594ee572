/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hugetlb features, as main.c starts and stops them. The first is the batching of HugeTLB
 * vmemmap optimisation (HVO); the others need it, and so start after it and stop before it.
 */
#ifndef PVFLUSH_HVO_H
#define PVFLUSH_HVO_H

#include "shared/kernel/reason.h"

struct hugetlb_ops;

/* At load, whether batching is wanted or not. */
void hvo_init(const struct hugetlb_ops *ops);
int hvo_start(struct reason *why);

/* Waits for work in progress. Afterwards no hook and no reference to a static key is left. */
void hvo_stop(void);

/* Waits until the kernel's work item has freed its huge pages, whether batching is on or not. */
void hvo_drain(void);

/*
 * Set vm.hugetlb_optimize_vmemmap, and clear it again unless it was set before. Pages that are
 * optimised stay so until they leave the pool.
 */
int hvo_enable(struct reason *why);
void hvo_disable(void);

/* Lets resizes, reservations and faults use workers. */
int hvo_start_workers(struct reason *why);
void hvo_stop_workers(void);

/* Allocates and frees 1 GiB pages in large blocks, on a kernel that does not. */
int hvo_start_gigantic(struct reason *why);
void hvo_stop_gigantic(void);

#endif

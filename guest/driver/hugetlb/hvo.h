/* SPDX-License-Identifier: GPL-2.0-only */
/* Batched HugeTLB vmemmap optimisation (HVO), as features that main.c can start and stop. */
#ifndef PVFLUSH_HVO_H
#define PVFLUSH_HVO_H

#include "shared/kernel/reason.h"

void hvo_init(void);
int hvo_start(struct reason *why);

/* Waits for work in progress. Afterwards no hook and no reference to a static key is left. */
void hvo_stop(void);

/* Waits until the kernel's worker has freed its huge pages, whether batching is on or not. */
void hvo_drain(void);

/* Set vm.hugetlb_optimize_vmemmap. Pages that are optimised stay so until they leave the pool. */
int hvo_enable(struct reason *why);
void hvo_disable(void);

/* Has other CPUs share in resizes. */
int parallel_start(struct reason *why);
void parallel_stop(void);

/* A series that frees 1 GiB pages piece by piece has its own version of these. */
int gigantic_start(struct reason *why);
void gigantic_stop(void);

#endif

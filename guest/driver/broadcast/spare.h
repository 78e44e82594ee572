/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The starts and stops of the four features that the parameter spare chooses among. Each lets idle
 * CPUs sleep through one kind of broadcast, and its own file gives the argument:
 *
 *   kernel  flushes of kernel addresses     needs the feature flush
 *   walk    waits for page-table walkers
 *   text    patches of the kernel's code    needs the feature flush, and a checked kernel
 *   mm      flushes of user addresses       needs a checked kernel
 */
#ifndef PVFLUSH_SPARE_H
#define PVFLUSH_SPARE_H

#include "shared/kernel/reason.h"

int spare_kernel_start(struct reason *why);
void spare_kernel_stop(void);

int spare_walk_start(struct reason *why);
void spare_walk_stop(void);

int spare_text_start(struct reason *why);
void spare_text_stop(void);

int spare_mm_start(struct reason *why);
void spare_mm_stop(void);

#endif

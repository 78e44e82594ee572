/* SPDX-License-Identifier: GPL-2.0-only */
/* The four features of the spare parameter. docs/broadcasts.md describes them. */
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

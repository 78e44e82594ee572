/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PVFLUSH_LAYOUTS_H
#define PVFLUSH_LAYOUTS_H

#include "core/reason.h"

/* Whether the structures and flags that the hugetlb hooks touch are as the driver was built. */
int layouts_check(struct reason *why);

#endif

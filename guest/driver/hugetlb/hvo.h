/* SPDX-License-Identifier: GPL-2.0-only */
/* Batched HugeTLB vmemmap optimisation (HVO), as the rest of the driver sees it. */
#ifndef PVFLUSH_HVO_H
#define PVFLUSH_HVO_H

#include "core/reason.h"
#include "core/support.h"

#ifdef PVFLUSH_HAVE_HVO

/* At load, whether or not batching is to start. */
void hvo_init(void);

int hvo_start(struct reason *why);

/* Waits for work in progress. Afterwards no hook and no reference to the static key is left. */
void hvo_stop(void);

/* Waits for deferred work, the kernel's own included, whether batching is on or not. */
void hvo_drain(void);

/* Lets hvo_is_flush_caller() tell whether flush_tlb_all() returns to the kernel's HVO code. */
void hvo_find_flush_callers(void);
bool hvo_is_flush_caller(unsigned long return_address);

#else

static inline void hvo_init(void)
{
}

static inline int hvo_start(struct reason *why)
{
	return support_check_hugetlb(why) ?:
		       refuse(why, -EOPNOTSUPP, "the driver has no HVO hooks for this kernel");
}

static inline void hvo_stop(void)
{
}

static inline void hvo_drain(void)
{
}

static inline void hvo_find_flush_callers(void)
{
}

static inline bool hvo_is_flush_caller(unsigned long return_address)
{
	return false;
}

#endif
#endif

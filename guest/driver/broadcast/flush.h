/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The feature flush: hooks that replace flush_tlb_kernel_range() and flush_tlb_all(), and use the
 * best transport. A flush goes one of three ways:
 *
 * - A flush of the vmemmap that would empty the whole TLB anyway goes to all other CPUs by
 *   hypercall.
 * - A shorter flush of the vmemmap, and with flush_take_every_flush() any other flush, goes to
 *   sleepers by hypercall and to running CPUs by IPI, as sleepers.h describes.
 * - All others, and any flush whose hypercall fails, are left to the kernel's own function.
 *
 * On a kernel whose code has not been reviewed, the feature starts only if the parameter spare names
 * "kernel". A flush then goes the first way only if the kernel has passed "pvflush qualify".
 */
#ifndef PVFLUSH_FLUSH_H
#define PVFLUSH_FLUSH_H

#include <linux/mm.h>

#include "shared/kernel/reason.h"

#define MAX_VMEMMAP_FLUSHERS 3

int flush_start(struct reason *why);
void flush_stop(void);
bool flush_must_restart(void);

/* Whether the hooks take all flushes of kernel addresses, or only those of the vmemmap. */
void flush_take_every_flush(bool every);

/*
 * Call before the first start. @flushers names the kernel functions whose flush_tlb_all() is for
 * the vmemmap. @need_no_wait allows the first way above. It promises that nothing after a flush of
 * the vmemmap relies on the other CPUs having had interrupts on, which is known only of checked
 * kernels.
 */
void flush_describe_vmemmap(const char *const flushers[MAX_VMEMMAP_FLUSHERS], bool need_no_wait);

/* True if @address lies in the struct page of a frame that has one. */
static inline bool is_vmemmap_address(unsigned long address)
{
	return address >= VMEMMAP_START &&
	       pfn_valid((address - VMEMMAP_START) / sizeof(struct page));
}

#endif

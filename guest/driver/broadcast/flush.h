/* SPDX-License-Identifier: GPL-2.0-only */
/* Sends flush_tlb_kernel_range() and flush_tlb_all() through the hypercall. */
#ifndef PVFLUSH_FLUSH_H
#define PVFLUSH_FLUSH_H

#include <linux/mm.h>

#include "shared/kernel/reason.h"

#define MAX_VMEMMAP_FLUSHERS 2

int flush_start(struct reason *why);
void flush_stop(void);

/* Whether the hooks take all flushes of kernel addresses, or only those of the vmemmap. */
void flush_take_every_flush(bool every);

/*
 * Before the first start. Names the functions whose flush_tlb_all() is for the vmemmap.
 * @need_no_wait promises that nothing after a vmemmap flush relies on the other CPUs having left
 * their interrupts-off sections. Only code that has been read can be vouched for.
 */
void flush_describe_vmemmap(const char *const flushers[MAX_VMEMMAP_FLUSHERS], bool need_no_wait);

/* True if @address lies in the struct page of a frame that has one. */
static inline bool is_vmemmap_address(unsigned long address)
{
	return address >= VMEMMAP_START &&
	       pfn_valid((address - VMEMMAP_START) / sizeof(struct page));
}

#endif

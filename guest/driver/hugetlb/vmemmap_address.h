/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef PVFLUSH_VMEMMAP_ADDRESS_H
#define PVFLUSH_VMEMMAP_ADDRESS_H

#include <linux/mm.h>

/* Those in the one page of vmemmap that an optimised huge page keeps. */
#define STRUCTS_PER_PAGE (PAGE_SIZE / sizeof(struct page))

/* True if @address lies in the struct page of a frame that has one. */
static inline bool is_vmemmap_address(unsigned long address)
{
	return address >= VMEMMAP_START &&
	       pfn_valid((address - VMEMMAP_START) / sizeof(struct page));
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Long-term pins of a process's hugetlb memory, which keep it in place for a device to use. A pin
 * takes one reference for each folio, where the kernel takes one for each small page. A pin may
 * outlive the mapping and the process. Every function here may sleep.
 */
#ifndef PVFLUSH_DRIVER_PIN_H
#define PVFLUSH_DRIVER_PIN_H

#include <linux/mm_types.h>

#include "shared/abi/pvflush_pin.h"

struct pin {
	/*
	 * The process whose RLIMIT_MEMLOCK is charged, and how many small pages. Folios count
	 * whole.
	 */
	struct mm_struct *mm;
	unsigned long charge;

	u64 length;
	/* For each folio, the first of its pages that lies in the pinned range. */
	size_t count;
	struct page *pages[];
};

/* Pins a range of the calling process. The errors are those of PVFLUSH_PIN, as an ERR_PTR(). */
struct pin *pin_create(u64 address, u64 length);

/* Any task may call this. */
void pin_destroy(struct pin *pin);

/*
 * Lists the physical ranges of @pin in @extents, which has room for pin->count. Returns how many.
 */
size_t pin_extents(const struct pin *pin, struct pvflush_extent *extents);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Long-term pins of hugetlb memory, with one reference for each folio. */
#ifndef PVFLUSH_DRIVER_PIN_H
#define PVFLUSH_DRIVER_PIN_H

#include "shared/protocol/pin_timing.h"

struct pin {
	/* Whose RLIMIT_MEMLOCK pays, and for how many small pages: every folio counts whole. */
	struct mm_struct *mm;
	unsigned long charge;

	u64 length;
	/* For each folio, the page where the range enters it. */
	size_t count;
	struct page *pages[];
};

/* Pins a range of the calling process. The errors are those of PVFLUSH_PIN, as an ERR_PTR(). */
struct pin *pin_create(u64 address, u64 length);

/* From any task. Sleeps. */
void pin_destroy(struct pin *pin);

/* Fills in at most pin->count extents, and returns how many. */
size_t pin_extents(const struct pin *pin, struct pvflush_extent *extents);

/* PVFLUSH_TIME_PINS. */
int pin_time_kernel(struct pvflush_pin_timing *timing);

/* /dev/pvflush. An open file keeps the module loaded. */
int pin_device_init(void);
void pin_device_exit(void);

#endif

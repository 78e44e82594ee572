/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * For "pvflush bench" alone, and no stable interface: times the kernel's own ways to pin a
 * range, which user space cannot call.
 */
#ifndef PVFLUSH_PIN_TIMING_H
#define PVFLUSH_PIN_TIMING_H

#include "shared/abi/pvflush_pin.h"

struct pvflush_pin_timing {
	/* In. The range is one that PVFLUSH_PIN takes. */
	__u64 address;
	__u64 length;
	__u64 pages_per_call;

	/* Out. The calls of pin_user_pages() and of the release, and nothing else. */
	__u64 pin_ns;
	__u64 unpin_ns;
};

#define PVFLUSH_TIME_PINS _IOWR(PVFLUSH_IOCTL_TYPE, 0x4f, struct pvflush_pin_timing)

#endif

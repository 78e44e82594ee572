/* SPDX-License-Identifier: (GPL-2.0-only WITH Linux-syscall-note) OR MIT */
/*
 * /dev/pvflush: pins a hugetlb mapping with one reference for each huge page, and tells where it
 * lies in physical memory. It needs CAP_SYS_ADMIN.
 *
 * A pin belongs to the open file. It lasts until PVFLUSH_UNPIN, or until the last descriptor of
 * that file is closed, whatever becomes of the mapping.
 */
#ifndef PVFLUSH_PIN_H
#define PVFLUSH_PIN_H

#include <linux/ioctl.h>
#include <linux/types.h>

#define PVFLUSH_DEVICE "/dev/pvflush"

/* Physically contiguous bytes. In a VM the address is guest-physical. */
struct pvflush_extent {
	__u64 address;
	__u64 length;
};

/* In flags: have the host back the extents, if its VMM serves the pvflush hypercall. */
#define PVFLUSH_PIN_POPULATE (1U << 0)

/* In result_flags: the host has backed the extents. */
#define PVFLUSH_PIN_POPULATED (1U << 0)

struct pvflush_pin {
	/* In. The range is in whole 4 KiB pages, all of them in writable hugetlb mappings. */
	__u64 address;
	__u64 length;
	__u64 extents; /* points to max_extents of struct pvflush_extent */
	__u32 max_extents; /* one for each huge page is always enough */
	__u32 flags;
	__u64 reserved[2]; /* zero */

	/* Out. The extents cover the range in order, and neighbours are joined. */
	__u64 handle;
	__u32 extent_count;
	__u32 result_flags;
};

#define PVFLUSH_IOCTL_TYPE 0xbf

/*
 * On failure nothing is pinned, and errno is one of:
 *	EPERM		no CAP_SYS_ADMIN
 *	EINVAL		an empty, unaligned or overflowing range, one that is not hugetlb, an
 *			unknown flag, or a reserved field that is not zero
 *	EFAULT		a hole in the range, a mapping that is not writable, a page that cannot be
 *			faulted in, or a bad pointer
 *	ENOSPC		max_extents is too small; extent_count says how many there were
 *	ENOMEM		RLIMIT_MEMLOCK is reached, or the guest or the host is out of memory
 *	EOPNOTSUPP	a page lies in ZONE_MOVABLE or CMA, and this kernel (6.1) cannot move it
 *	EAGAIN		the pages kept being unmapped during the call
 *	EIO		the host failed to populate the extents
 */
#define PVFLUSH_PIN _IOWR(PVFLUSH_IOCTL_TYPE, 0x40, struct pvflush_pin)

/* The argument points to a handle. ENOENT if this file has no such pin. */
#define PVFLUSH_UNPIN _IOW(PVFLUSH_IOCTL_TYPE, 0x41, __u64)

#endif

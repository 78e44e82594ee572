/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * A kernel's upstream version, and whether tools/kernels/faulty.table lists its HVO as broken.
 * The table is compiled in, so a program that was copied into a guest alone still has the answer.
 */
#ifndef SHARED_LIB_KERNEL_VERSION_H
#define SHARED_LIB_KERNEL_VERSION_H

/* 6.1.196, say, where Debian's "uname -r" prints 6.1.0-60-amd64. */
struct kernel_version {
	unsigned int major, minor, point;
};

struct kernel_version kernel_version_running(void);

/* NULL, or a text that completes "HVO is broken in this kernel: ". Never turn HVO on there. */
const char *kernel_version_hvo_fault(struct kernel_version version);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the kernel's console messages for a panic. A distribution kernel has no
 * other way to report one until it has loaded its pvpanic module.
 */
#ifndef PVFLUSH_VMM_DEVICES_KERNEL_LOG_H
#define PVFLUSH_VMM_DEVICES_KERNEL_LOG_H

#include <stddef.h>
#include <stdint.h>

struct ending;

struct kernel_log {
	struct ending *ending;
	char line[256];
	size_t length;
};

void kernel_log_put(struct kernel_log *log, uint8_t byte);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Watches the kernel's console messages for a panic, and keeps the last lines. A distribution
 * kernel has no other way to report a panic until it has loaded its pvpanic module.
 */
#ifndef PVFLUSH_VMM_DEVICES_KERNEL_LOG_H
#define PVFLUSH_VMM_DEVICES_KERNEL_LOG_H

#include <stddef.h>
#include <stdint.h>
#include <stdio.h>

/* Enough for an oops and the panic that follows it. */
#define KERNEL_LOG_LINES 100U

struct ending;

/* The lock of the console's serial port protects all of this. */
struct kernel_log {
	struct ending *ending;
	uint64_t line_count;
	size_t length; /* of the unfinished line */
	char lines[KERNEL_LOG_LINES][256];
};

void kernel_log_put(struct kernel_log *log, uint8_t byte);
void kernel_log_print(const struct kernel_log *log, FILE *out);

#endif

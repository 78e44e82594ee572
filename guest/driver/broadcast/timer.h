/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * pvflush/flush_ns in debugfs, for "pvflush bench": each read has the kernel flush one
 * page on every CPU, as it would for any kernel address, and gives the nanoseconds taken.
 */
#ifndef PVFLUSH_FLUSH_TIMER_H
#define PVFLUSH_FLUSH_TIMER_H

/* The driver works without the file, so this cannot fail. */
void flush_timer_init(void);
void flush_timer_exit(void);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The feature prezero zeroes free huge pages in idle time, and marks them, so that their next fault
 * need not. A page is zeroed only while it is on loan, at most 2 MiB in one loan. Its mark is
 * extended before the loan ends, and ends with any use, so a 1 GiB page that is used between two
 * loans starts again.
 *
 * The work must not disturb anyone. Its one thread has idle priority, and works only while it is
 * alone on a CPU that is not isolated. A thread of that priority can lose its CPU for long, so
 * preemption is off during a loan. In return the loan ends within 4 KiB of zeroing if another task
 * wants the CPU, or loan_is_recalled(). The zeroes bypass the caches.
 */
#ifndef PVFLUSH_PREZERO_H
#define PVFLUSH_PREZERO_H

#include "shared/kernel/reason.h"

int prezero_start(struct reason *why);
void prezero_stop(void);

#endif

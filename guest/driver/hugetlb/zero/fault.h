/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * The hook on the kernel's zeroing of a huge page for its first user: at a fault, at fallocate(), or
 * when a memfd is pinned. It skips a page that marks.h knows to be zero, and offers any other to
 * clear.h. The features zero_once, parallel and populate each need it. new_gigantic_hooks come and go
 * with it.
 */
#ifndef PVFLUSH_FAULT_H
#define PVFLUSH_FAULT_H

#include "shared/kernel/reason.h"

/* Only for the start and stop of a feature. The hook stays until each get has had its put. */
int fault_hook_get(struct reason *why);
void fault_hook_put(void);

#endif

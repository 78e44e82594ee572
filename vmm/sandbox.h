/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Confines every thread of the VMM to the system calls of a running guest. It can
 * then open, map, connect and execute nothing; any other call kills it with SIGSYS.
 */
#ifndef PVFLUSH_VMM_SANDBOX_H
#define PVFLUSH_VMM_SANDBOX_H

struct error;

/* Call it once every thread has started, and every file is open. */
int sandbox_enter(struct error *error);

#endif

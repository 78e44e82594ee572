/* SPDX-License-Identifier: GPL-2.0-only */
/* The VMM's threads are started before the guest runs, and last as long as the process. */
#ifndef PVFLUSH_VMM_BASE_THREAD_H
#define PVFLUSH_VMM_BASE_THREAD_H

#include <sys/types.h>

struct error;

/* Returns the new thread's id once it runs, or -1. @name has at most 15 characters. */
pid_t thread_start(const char *name, void (*run)(void *context), void *context,
		   struct error *error);

#endif

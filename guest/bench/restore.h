/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Leaves the machine as it was found, however the measuring ends. The measuring runs in a child
 * process. The parent only waits, and then puts the pools and switches back and checks them. So
 * they are restored even if the child crashes, or the OOM killer ends it. If the parent is killed
 * instead, the child stops and restores them.
 */
#ifndef GUEST_BENCH_RESTORE_H
#define GUEST_BENCH_RESTORE_H

#include <signal.h>

#include "shared/lib/error.h"

/* In the child: how many signals have asked it to stop. The death of "pvflush bench" sends one. */
extern volatile sig_atomic_t stop_requests;

typedef int measure_function(void *context, struct error *error);

/* Calls @measure in the child. Fails if that fails, or with the difference if the machine has one. */
int run_and_restore(measure_function *measure, void *context, struct error *error);

/* For the child, between trials: restores the pools and the overcommit limits, and checks them. */
int restore_after_trial(struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Decides which engine a VM gets. An engine is usable if it has no objection to the host and the
 * guest, and its self-test finds no stale read. Both functions may run the self-test, which
 * forks, so call them before any other thread starts.
 */
#ifndef PVFLUSH_VMM_FLUSH_CHOOSE_H
#define PVFLUSH_VMM_FLUSH_CHOOSE_H

#include <stdio.h>

#include "vmm/flush/engine.h"

/*
 * Fails if @options name an engine that is not usable. For "auto", *@engine is the best usable
 * engine, or NULL if there is none. A self-test's result from earlier in this boot is reused.
 */
int choose_engine(const struct vm *vm, const struct vm_config *options,
		  const struct flush_engine **engine, struct error *error);

/* Tests every engine afresh, beside a control that flushes nothing, and prints a JSON object. */
int choose_print_verdicts(int kvm_fd, FILE *out, struct error *error);

#endif

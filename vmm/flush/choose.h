/* SPDX-License-Identifier: GPL-2.0-only */
/* Decides which engine a VM gets. None is used on a host where the self-test finds a stale read. */
#ifndef PVFLUSH_VMM_SELFTEST_CHOOSE_H
#define PVFLUSH_VMM_SELFTEST_CHOOSE_H

#include <stdio.h>

#include "vmm/kvm/vm.h"

/* Sets vm->flush.engine; to NULL if the choice is "auto" and none is usable. Before any thread. */
int choose_engine(struct vm *vm, const struct vm_config *options, struct error *error);

/* --probe: tests every engine afresh, and prints one JSON object. */
int probe_engines(FILE *out, struct error *error);

#endif

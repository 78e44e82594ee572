/* SPDX-License-Identifier: GPL-2.0-only */
/* Flushes by Hyper-V's hypercall, which KVM serves too. docs/qemu-libvirt.md has the conditions. */
#ifndef PVFLUSH_HYPERV_H
#define PVFLUSH_HYPERV_H

#include "core/features.h"
#include "shared/abi/pvflush_abi.h"

/* Between these, the feature follows the events that it has to give way to. */
void hyperv_watch(void);
void hyperv_unwatch(void);

/* The operations of FEATURE_HYPERV. */
bool hyperv_is_usable(enum feature_id id, struct reason *why);
int hyperv_start(struct reason *why);
void hyperv_stop(void);

/* With interrupts off, a true answer holds until they are on again. */
bool hyperv_is_on(void);

/* Flushes every translation, global ones too, on the vCPUs that @batch names. Interrupts are off. */
enum pvflush_status hyperv_flush(const struct pvflush_batch *batch);

#endif

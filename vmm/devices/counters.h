/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * --guest-counters: lets a benchmark in the guest read KVM's counters around a
 * timed phase. Each 32-bit port gives the low half of a sum over all vCPUs.
 */
#ifndef PVFLUSH_VMM_DEVICES_COUNTERS_H
#define PVFLUSH_VMM_DEVICES_COUNTERS_H

struct bus;
struct stats;

/* @stats need not be open until the guest runs. */
void counters_attach(struct bus *ports, struct stats *stats);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_BENCH_MACHINE_H
#define GUEST_BENCH_MACHINE_H

/* Prints the "machine" event: what the workloads are really running on. */
void machine_report(void);

#endif

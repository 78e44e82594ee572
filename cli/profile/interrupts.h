/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's own count of the IPIs that CPUs have taken, to hold a profile against. */
#ifndef CLI_PROFILE_INTERRUPTS_H
#define CLI_PROFILE_INTERRUPTS_H

#include <stdint.h>

#include "shared/lib/error.h"

#define INTERRUPTS_FILE "/proc/interrupts"
/* The most that x86 Linux can be built for. */
#define INTERRUPTS_MAX_CPUS 8192

/* By CPU, since the kernel's counters have 32 bits, and only online CPUs are listed. */
struct interrupts {
	bool online[INTERRUPTS_MAX_CPUS];
	uint32_t taken[INTERRUPTS_MAX_CPUS];
};

int interrupts_read(struct interrupts *interrupts, const char *path, struct error *error);
/* Over the CPUs that were online both times. */
uint64_t interrupts_rise(const struct interrupts *before, const struct interrupts *after);

#endif

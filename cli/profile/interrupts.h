/* SPDX-License-Identifier: GPL-2.0-only */
/* The kernel's own count of the IPIs that CPUs have taken, to hold a profile against. */
#ifndef CLI_PROFILE_INTERRUPTS_H
#define CLI_PROFILE_INTERRUPTS_H

#include <stdbool.h>
#include <stdint.h>

#include "shared/lib/error.h"

#define INTERRUPTS_FILE "/proc/interrupts"
/* The most that x86 Linux can be built for. */
#define INTERRUPTS_MAX_CPUS 8192

/* By CPU, since the kernel's counters have 32 bits, and only online CPUs are listed. */
struct interrupts {
	bool online[INTERRUPTS_MAX_CPUS];
	uint32_t taken[INTERRUPTS_MAX_CPUS];
	bool torn; /* a CPU came or went during the read, so the columns cannot be trusted */
};

int interrupts_read(struct interrupts *interrupts, const char *path, struct error *error);
/*
 * The IPIs taken between two reads that were @seconds apart. If the counters do not show them all,
 * the result is a lower bound, and *@doubt is a clause that says why, to be freed. Else it is NULL.
 */
uint64_t interrupts_rise(const struct interrupts *before, const struct interrupts *after,
			 double seconds, char **doubt);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Reads the kernel's own count of the IPIs that CPUs have taken. Its rise shows what share of them
 * a profile has seen.
 */
#ifndef CLI_PROFILE_INTERRUPTS_H
#define CLI_PROFILE_INTERRUPTS_H

#include <stdbool.h>
#include <stdint.h>

#include "shared/lib/error.h"

#define INTERRUPTS_FILE "/proc/interrupts"
/* The most that x86 Linux can be built for. */
#define INTERRUPTS_MAX_CPUS 8192

/* Kept for each CPU, since each counter wraps at 32 bits, and offline CPUs are not listed. */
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

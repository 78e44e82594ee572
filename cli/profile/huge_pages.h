/* SPDX-License-Identifier: GPL-2.0-only */
/* What huge pages cost during a profile: the memory that HVO could save, and their zeroing. */
#ifndef CLI_PROFILE_HUGE_PAGES_H
#define CLI_PROFILE_HUGE_PAGES_H

#include <stdint.h>

#include "shared/lib/strings.h"

enum zeroing_place {
	ZEROING_AT_GROW, /* as a pool gets the page, be it a surplus page */
	ZEROING_AT_FAULT, /* as a program gets the page, by a fault or fallocate() */
	ZEROING_BY_WORKERS, /* in the driver's threads */
	ZEROING_PLACES
};

struct huge_pages {
	uint64_t bytes; /* the most that all pools held */
	uint64_t hvo_bytes; /* the most that HVO could save on them, were every page optimised */
	bool grew;
	double zeroing_seconds[ZEROING_PLACES]; /* summed over all CPUs */
};

/* Reads the pools. Call it when the profile starts, with @is_first, and then from time to time. */
void huge_pages_count(struct huge_pages *pages, bool is_first);
/* Adds @seconds of zeroing under @stack, if that is a stack of work on huge pages. */
void huge_pages_add_zeroing(struct huge_pages *pages, const struct strings *stack, double seconds);

#endif

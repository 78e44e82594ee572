/* SPDX-License-Identifier: GPL-2.0-only */
/*
 * Says which of the driver's switches would avoid the IPIs of one cause, save memory, or shorten the
 * zeroing of huge pages; or why none would.
 * The advice allows for this machine's kernel and VMM, and for the switches that are on already.
 */
#ifndef CLI_PROFILE_ADVICE_H
#define CLI_PROFILE_ADVICE_H

#include <jansson.h>

#include "cli/profile/causes.h"

struct tally {
	uint64_t ipis, woke_idle;
	uint64_t batchable; /* for HVO: the IPIs that batch=1 would avoid */
};

struct advice {
	char text[320]; /* begins with the switch, or with "nothing" */
	char setting[64]; /* the switch; empty if there is none to turn on */
	bool already_on;
	/* Upper bounds on the IPIs avoided here, and on further ones with way_to_hypercall(). */
	uint64_t avoidable, avoidable_with_hypercall;
};

/* Whether @part is a large enough share of @whole, and frequent enough, to be worth avoiding. */
bool is_worthwhile(uint64_t part, uint64_t whole, double seconds);

/* @kernel is from findings_of_kernel(). */
struct advice advise(enum cause_id id, const struct tally *tally, const json_t *kernel,
		     const struct recording *recording);
/* For these two, @avoidable is bytes and nanoseconds. It is 0 unless the gain is worthwhile. */
struct advice advise_on_memory(const json_t *kernel, const struct recording *recording);
struct advice advise_on_zeroing(const json_t *kernel, const struct recording *recording);
/* What a machine without a flush hypercall needs to get one: a phrase to follow "takes". */
const char *way_to_hypercall(const json_t *kernel);

#endif

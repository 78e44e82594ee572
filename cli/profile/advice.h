/* SPDX-License-Identifier: GPL-2.0-only */
/* What pvflush would do about a cause, on this machine as it is. */
#ifndef CLI_PROFILE_ADVICE_H
#define CLI_PROFILE_ADVICE_H

#include <jansson.h>

#include "cli/profile/causes.h"

struct tally {
	uint64_t ipis, woke_idle;
	uint64_t batchable; /* of HVO's */
};

struct advice {
	char text[256]; /* begins with the switch, or with "nothing" */
	char setting[64]; /* the switch; empty if there is none to turn on */
	bool already_on;
	/* Upper bounds. The second counts only what the first does not. */
	uint64_t avoidable, avoidable_with_hypercall;
};

/* Whether @part is a large enough share of @whole, and frequent enough, to be worth avoiding. */
bool is_worthwhile(uint64_t part, uint64_t whole, double seconds);

/* @kernel is from findings_of_kernel(). */
struct advice advise(enum cause_id id, const struct tally *tally, const json_t *kernel,
		     const struct recording *recording);

#endif

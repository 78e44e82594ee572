/* SPDX-License-Identifier: GPL-2.0-only */
/* From one boot's samples to results. */
#ifndef CLI_BENCH_SUMMARY_H
#define CLI_BENCH_SUMMARY_H

#include <jansson.h>

#include "cli/bench/plan.h"

struct boot_samples {
	const json_t *setting; /* what every result of the boot starts from */
	const json_t *trials;
	/* Why a point may lack samples; with NULL the run was interrupted, and it is left out. */
	const char *failure;
	uint32_t rounds;
};

/* Appends a result for each phase and mode of @series. Returns how many of them failed. */
size_t summary_add(json_t *results, const struct boot_samples *boot, const struct series *series,
		   size_t series_index);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* The workloads and modes, as both the host's pvflush and the guest's pvflush-workload know them. */
#ifndef SHARED_ABI_CATALOGUE_H
#define SHARED_ABI_CATALOGUE_H

#include <stdbool.h>
#include <stdint.h>

#include "shared/lib/size.h"

enum mode {
	MODE_OFF,
	MODE_STOCK,
	MODE_HYPERCALL,
	MODE_BATCH,
	MODE_PV,
	MODE_COUNT
};

#define MODE_BIT(mode) (1U << (mode))
#define ALL_MODES      (MODE_BIT(MODE_COUNT) - 1)
/* Those that need no driver. */
#define STOCK_MODES (MODE_BIT(MODE_OFF) | MODE_BIT(MODE_STOCK))

/* Indexed by mode, and ended by NULL. */
extern const char *const mode_names[];

#define WORKLOAD_MAX_PHASES 12

struct workload {
	const char *name;
	const char *phases[WORKLOAD_MAX_PHASES + 1];
	unsigned int modes; /* those that mean something for it */
	uint32_t default_pages;
	uint64_t page_size; /* memory for each of its pages */
	uint64_t extra_memory;
	bool needs_driver; /* even in the modes off and stock */
	bool needs_reclaim;
};

/* Ended by an entry without a name, in the order in which they run. */
extern const struct workload workloads[];

const struct workload *workload_find(const char *name);

#endif

// SPDX-License-Identifier: GPL-2.0-only
#include "shared/abi/catalogue.h"

#include <stddef.h>
#include <strings.h>

const char *const mode_names[] = { "off", "stock", "hypercall", "batch", "pv", NULL };

/* The kernel and its allocations spoil the lowest and the highest aligned ranges. */
#define SPOILT_GIGANTIC_RANGES (4 * GIB)

/* Those with 1 GiB pages come first, before the others have fragmented memory. */
const struct workload workloads[] = {
	{
		.name = "backing",
		.phases = { "first-touch", "shrink" },
		.modes = MODE_BIT(MODE_STOCK) | MODE_BIT(MODE_BATCH) | MODE_BIT(MODE_PV),
		.default_pages = 1,
		.page_size = GIB,
		.extra_memory = SPOILT_GIGANTIC_RANGES,
		.needs_driver = true,
		.needs_reclaim = true,
	},
	{
		.name = "gigantic",
		.phases = { "alloc", "free", "alloc-hvo", "free-hvo" },
		.modes = MODE_BIT(MODE_STOCK) | MODE_BIT(MODE_BATCH) | MODE_BIT(MODE_PV),
		.default_pages = 2,
		.page_size = GIB,
		.extra_memory = SPOILT_GIGANTIC_RANGES,
	},
	{
		.name = "pin",
		.phases = { "1G-per-page", "1G-batched", "1G-folio", "2M-per-page", "2M-batched",
			    "2M-folio" },
		.modes = MODE_BIT(MODE_STOCK),
		.default_pages = 1,
		.page_size = GIB,
		.extra_memory = SPOILT_GIGANTIC_RANGES,
		.needs_driver = true,
	},
	{
		.name = "demote",
		.phases = { "demote" },
		.modes = ALL_MODES,
		.default_pages = 512,
		.page_size = 2 * MIB,
		.extra_memory = SPOILT_GIGANTIC_RANGES,
	},
	{
		.name = "pool",
		.phases = { "grow", "shrink" },
		.modes = ALL_MODES,
		.default_pages = 1024,
		.page_size = 2 * MIB,
	},
	{
		.name = "surplus",
		.phases = { "mmap", "munmap", "fault", "free" },
		.modes = ALL_MODES,
		.default_pages = 256,
		.page_size = 2 * MIB,
	},
	{
		.name = "churn",
		.phases = { "grow", "shrink" },
		.modes = ALL_MODES,
		.default_pages = 64,
		.page_size = 2 * MIB,
	},
	{
		.name = "fault",
		.phases = { "one-vma", "own-vmas" },
		.modes = MODE_BIT(MODE_STOCK) | MODE_BIT(MODE_BATCH) | MODE_BIT(MODE_PV),
		.default_pages = 32768,
		.page_size = 4 * KIB,
	},
	{
		.name = "flush",
		.phases = { "idle", "woken", "busy" },
		.modes = ALL_MODES & ~MODE_BIT(MODE_OFF),
		.default_pages = 100,
		.page_size = sizeof(double),
		.needs_driver = true,
	},
	{ 0 },
};

const struct workload *workload_find(const char *name)
{
	for (const struct workload *workload = workloads; workload->name; workload++)
		if (!strcasecmp(workload->name, name))
			return workload;
	return NULL;
}

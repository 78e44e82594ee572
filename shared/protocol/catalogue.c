// SPDX-License-Identifier: GPL-2.0-only
#include "shared/protocol/catalogue.h"

#include <fnmatch.h>
#include <stddef.h>
#include <string.h>

const char *const mode_names[] = { "off", "stock", "hypercall", "batch", "pv", NULL };

const struct workload workloads[] = {
#define WORKLOAD(id, text, ...) { .name = text, __VA_ARGS__ },
#include "shared/protocol/workloads.def"
#undef WORKLOAD
	{ 0 }
};

const struct workload *workload_find(const char *name)
{
	for (const struct workload *workload = workloads; workload->name; workload++)
		if (!strcmp(workload->name, name))
			return workload;
	return NULL;
}

unsigned int workload_phases(const struct workload *workload, const char *pattern)
{
	unsigned int phases = 0;

	for (unsigned int i = 0; workload->phases[i]; i++)
		if (!fnmatch(pattern, workload->phases[i], 0))
			phases |= PHASE_BIT(i);
	return phases;
}

bool workload_needs_hvo(const struct workload *workload, unsigned int modes)
{
	return !workload->ignores_hvo && (modes & ~MODE_BIT(MODE_OFF));
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/interrupts.h"

#include <stdlib.h>
#include <string.h>

#include "shared/lib/file.h"

/* @heading is the first line, "CPU0 CPU2 ...", and @row has a number for each of its words. */
static void add_row(struct interrupts *interrupts, const char *heading, char *row)
{
	for (const char *word = strstr(heading, "CPU"); word; word = strstr(word + 1, "CPU")) {
		unsigned long cpu = strtoul(word + strlen("CPU"), NULL, 10);
		uint32_t taken = (uint32_t)strtoull(row, &row, 10);

		if (cpu < INTERRUPTS_MAX_CPUS) {
			interrupts->online[cpu] = true;
			interrupts->taken[cpu] += taken;
		}
	}
}

int interrupts_read(struct interrupts *interrupts, const char *path, struct error *error)
{
	char *text = read_file(path, NULL), *rest = text;
	const char *heading = strsep(&rest, "\n");

	if (!text)
		return error_errno(error, "cannot read %s", path);

	memset(interrupts, 0, sizeof(*interrupts));
	while (rest) {
		char *row = strsep(&rest, "\n");
		const char *label = strsep(&row, ":");

		label += strspn(label, " ");
		/* Rescheduling and function calls. The line TLB counts some of the latter again. */
		if (row && (!strcmp(label, "RES") || !strcmp(label, "CAL")))
			add_row(interrupts, heading, row);
	}
	free(text);
	return 0;
}

uint64_t interrupts_rise(const struct interrupts *before, const struct interrupts *after)
{
	uint64_t rise = 0;

	for (size_t cpu = 0; cpu < INTERRUPTS_MAX_CPUS; cpu++)
		if (before->online[cpu] && after->online[cpu])
			rise += (uint32_t)(after->taken[cpu] - before->taken[cpu]);
	return rise;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "cli/profile/interrupts.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/file.h"
#include "shared/lib/strings.h"

/* No CPU takes more IPIs a second. */
#define HIGHEST_RATE 2e6

/* @heading is the first line, "CPU0 CPU2 ...", and @row has a number for each of its words. */
static void add_row(struct interrupts *interrupts, const char *heading, char *row)
{
	for (const char *word = strstr(heading, "CPU"); word; word = strstr(word + 1, "CPU")) {
		unsigned long cpu = strtoul(word + strlen("CPU"), NULL, 10);
		const char *start = row;
		uint32_t taken = (uint32_t)strtoull(start, &row, 10);

		interrupts->torn |= row == start;
		if (cpu < INTERRUPTS_MAX_CPUS) {
			interrupts->online[cpu] = true;
			interrupts->taken[cpu] += taken;
		}
	}
	interrupts->torn |= isdigit((unsigned char)*skip_spaces(row)) != 0;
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

uint64_t interrupts_rise(const struct interrupts *before, const struct interrupts *after,
			 double seconds, char **doubt)
{
	uint64_t total = 0;

	*doubt = NULL;
	if (before->torn || after->torn) {
		*doubt = format_text("a CPU went on or off line while the file was read");
		return 0;
	}
	for (size_t cpu = 0; cpu < INTERRUPTS_MAX_CPUS; cpu++) {
		uint32_t rise = after->taken[cpu] - before->taken[cpu];
		/* A counter that is lower than before has wrapped, if there was time for that. */
		bool went_backwards =
			after->taken[cpu] < before->taken[cpu] && rise > HIGHEST_RATE * seconds;
		bool came_or_went = before->online[cpu] != after->online[cpu];

		if (!came_or_went && !went_backwards)
			total += rise;
		else if (*doubt)
			continue;
		else if (came_or_went)
			*doubt = format_text("CPU %zu went %s line", cpu,
					     after->online[cpu] ? "on" : "off");
		else
			*doubt = format_text("the counters of CPU %zu went backwards", cpu);
	}
	return total;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/cpulist.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/error.h"
#include "shared/lib/strings.h"

/* As in the kernel, any number of separators may stand between two entries, and at either end. */
#define SEPARATORS ", \t\r\n"

static bool take_number(const char **cursor, unsigned long *number)
{
	char *end;

	if (!isdigit((unsigned char)**cursor))
		return false;
	*number = strtoul(*cursor, &end, 10);
	*cursor = skip_spaces(end);
	return true;
}

static bool take_range(const char **cursor, unsigned long *first, unsigned long *last)
{
	if (!take_number(cursor, first))
		return false;
	*last = *first;
	if (**cursor != '-')
		return true;
	*cursor = skip_spaces(*cursor + 1);
	return take_number(cursor, last) && *first <= *last;
}

int cpulist_parse(struct cpulist *list, const char *text, uint32_t highest, struct error *error)
{
	const char *cursor = text + strspn(text, SEPARATORS);
	unsigned long first, last;

	list->count = 0;
	do {
		if (!take_range(&cursor, &first, &last))
			return error_set(error, "'%s' is not a list such as 0-3,8", text);
		if (last > highest)
			return error_set(error, "'%s' goes above %u", text, highest);
		if (last - first >= CPULIST_MAX - list->count)
			return error_set(error, "'%s' has more than %u entries", text, CPULIST_MAX);
		while (first <= last)
			list->ids[list->count++] = (uint32_t)first++;
		cursor += strspn(cursor, SEPARATORS);
	} while (*cursor);
	return 0;
}

char *cpulist_format(const struct cpulist *list)
{
	struct text text;

	text_open(&text);
	for (uint32_t i = 0; i < list->count; i++)
		fprintf(text.stream, "%s%u", i ? "," : "", list->ids[i]);
	return text_close(&text);
}

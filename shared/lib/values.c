// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "shared/lib/size.h"
#include "shared/lib/strings.h"

#define MAX_SECONDS (366.0 * 24 * 60 * 60)

static const char *skip_spaces(const char *text)
{
	while (isspace((unsigned char)*text))
		text++;
	return text;
}

int value_count(const char *option, const char *text, uint32_t least, uint32_t most,
		uint32_t *count, struct error *error)
{
	char *end;
	long long value = strtoll(text, &end, 10);

	if (end == text || *skip_spaces(end) || value < least || value > most)
		return error_usage(error, "%s takes a whole number from %u to %u, not '%s'", option,
				   least, most, text);
	*count = (uint32_t)value;
	return 0;
}

int value_seconds(const char *option, const char *text, double *seconds, struct error *error)
{
	static const char units[] = "smhd";
	static const double unit_seconds[] = { 1, 60, 60 * 60, 24 * 60 * 60 };
	char *end;
	double value = strtod(text, &end);
	const char *rest = skip_spaces(end);
	const char *unit = *rest ? strchr(units, tolower((unsigned char)*rest)) : NULL;

	if (unit) {
		value *= unit_seconds[unit - units];
		rest++;
	}
	if (end == text || *skip_spaces(rest) || !(value >= 0 && value <= MAX_SECONDS))
		return error_usage(
			error, "%s takes a time of up to a year, such as 90, 1.5m or 2h, not '%s'",
			option, text);
	*seconds = value;
	return 0;
}

int value_size(const char *option, const char *text, uint64_t *bytes, struct error *error)
{
	struct error cause;

	if (size_parse(text, bytes, &cause))
		return error_usage(error, "%s: %s", option, cause.message);
	return 0;
}

int value_choice(const char *option, const char *text, const char *const *choices,
		 unsigned int *index, struct error *error)
{
	char known[256] = "";

	for (unsigned int i = 0; choices[i]; i++) {
		size_t used = strlen(known);

		if (!strcasecmp(text, choices[i])) {
			*index = i;
			return 0;
		}
		snprintf(known + used, sizeof(known) - used, "%s%s", i ? ", " : "", choices[i]);
	}
	return error_usage(error, "%s takes one of %s; not '%s'", option, known, text);
}

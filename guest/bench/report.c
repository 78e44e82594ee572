// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/report.h"

#include <errno.h>
#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

static char last_failure[512];

void event_begin(const char *event)
{
	printf("{\"event\":\"%s\"", event);
}

void event_text(const char *key, const char *text)
{
	if (!text)
		return;

	printf(",\"%s\":\"", key);
	for (const unsigned char *next = (const unsigned char *)text; *next; next++) {
		if (*next < ' ' || *next > '~' || *next == '"' || *next == '\\')
			printf("\\u%04x", *next);
		else
			putchar(*next);
	}
	putchar('"');
}

void event_integer(const char *key, int64_t value)
{
	printf(",\"%s\":%" PRId64, key, value);
}

void event_real(const char *key, double value)
{
	printf(",\"%s\":%.9e", key, value);
}

void event_end(void)
{
	puts("}");
}

int failure(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(last_failure, sizeof(last_failure), format, arguments);
	va_end(arguments);
	return -1;
}

int failure_errno(const char *format, ...)
{
	const char *cause = strerror(errno);
	char context[sizeof(last_failure) / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(context, sizeof(context), format, arguments);
	va_end(arguments);
	return failure("%s: %s", context, cause);
}

const char *failure_text(void)
{
	return last_failure;
}

// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/error.h"

#include <err.h>
#include <errno.h>
#include <poll.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

static void append_cause(struct error *error, const char *cause)
{
	size_t length = strlen(error->message);
	size_t room = sizeof(error->message) - length;

	/* A message that is cut short says so. */
	if ((size_t)snprintf(error->message + length, room, ": %s", cause) >= room)
		memcpy(error->message + sizeof(error->message) - 4, "...", 4);
}

int error_status(struct error *error, int status, const char *format, ...)
{
	va_list arguments;

	error->status = status;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	return -1;
}

int error_errno(struct error *error, const char *format, ...)
{
	int cause = errno;
	va_list arguments;

	error->status = STATUS_FAILED;
	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	append_cause(error, strerror(cause));
	errno = cause;
	return -1;
}

int error_prefix(struct error *error, const char *format, ...)
{
	struct error cause = *error;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(error->message, sizeof(error->message), format, arguments);
	va_end(arguments);
	if (*cause.message)
		append_cause(error, cause.message);
	return -1;
}

int error_join(struct error *error, bool failed, const struct error *next)
{
	struct error first = failed ? *error : (struct error){ .status = next->status };

	return error_status(error, first.status, "%s%s%s", first.message,
			    *first.message && *next->message ? "; " : "", next->message);
}

int error_report(const struct error *error)
{
	if (*error->message)
		notice("%s", error->message);
	return error->status;
}

void notice(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
}

bool notice_would_block(int milliseconds)
{
	return poll(&(struct pollfd){ STDERR_FILENO, POLLOUT, 0 }, 1, milliseconds) <= 0;
}

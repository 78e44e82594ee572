// SPDX-License-Identifier: GPL-2.0-only
#include "shared/lib/message.h"

#include <err.h>
#include <stdarg.h>

void notice(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarnx(format, arguments);
	va_end(arguments);
}

void notice_errno(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vwarn(format, arguments);
	va_end(arguments);
}

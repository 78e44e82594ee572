// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/knobs.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "guest/bench/report.h"

bool driver_is_loaded(void)
{
	return !access(DRIVER_STATE, F_OK);
}

const char *knob_text(const char *path, char *text, size_t size)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = fd < 0 ? -1 : read(fd, text, size - 1);

	if (length < 0)
		failure_errno("cannot read %s", path);
	close(fd);
	if (length < 0)
		return NULL;

	text[length] = '\0';
	text[strcspn(text, "\n")] = '\0';
	return text;
}

int64_t knob_number(const char *path)
{
	char text[32];

	return knob_text(path, text, sizeof(text)) ? strtoll(text, NULL, 10) : -1;
}

int knob_write(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY | O_CLOEXEC);
	int result = 0;

	if (fd < 0 || write(fd, text, strlen(text)) < 0)
		result = failure_errno("cannot write %s to %s", text, path);
	close(fd);
	return result;
}

int knob_write_number(const char *path, int64_t value)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return knob_write(path, text);
}

// SPDX-License-Identifier: GPL-2.0-only
#include "guest/bench/knob.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mount.h>
#include <unistd.h>

#include "shared/lib/file.h"

int64_t knob_number(const char *path)
{
	char *text = read_first_line(path);
	int64_t number = text ? strtoll(text, NULL, 10) : -1;

	free(text);
	return number;
}

int knob_write(const char *path, const char *text, struct error *error)
{
	return write_text(path, text) ? error_errno(error, "cannot write %s to %s", text, path) : 0;
}

int knob_set(const char *path, int64_t value, struct error *error)
{
	char text[32];

	snprintf(text, sizeof(text), "%" PRId64, value);
	return knob_write(path, text, error);
}

int64_t knob_sum(const char *path, const char *label, size_t skip, int64_t ratio)
{
	FILE *file = fopen(path, "re");
	char *line = NULL;
	size_t size = 0;
	int64_t sum = 0;

	while (file && getline(&line, &size, file) > 0) {
		char *next = strstr(line, label), *start = NULL;

		if (next)
			next += strlen(label) + skip;
		for (int64_t weight = 1; next != start; weight *= ratio)
			sum += weight * strtoll(start = next, &next, 10);
	}
	free(line);
	if (file)
		fclose(file);
	return sum;
}

int mount_privately(const char *type)
{
	int context = fsopen(type, FSOPEN_CLOEXEC), root = -1;

	if (context < 0)
		return -1;
	if (!fsconfig(context, FSCONFIG_CMD_CREATE, NULL, NULL, 0))
		root = fsmount(context, FSMOUNT_CLOEXEC, 0);
	close(context);
	return root;
}

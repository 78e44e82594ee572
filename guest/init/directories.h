/* SPDX-License-Identifier: GPL-2.0-only */
#ifndef GUEST_INIT_DIRECTORIES_H
#define GUEST_INIT_DIRECTORIES_H

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

/* As "mkdir -p", from the directory @base. What could not be made shows when it is used. */
static inline void make_directories(int base, const char *path)
{
	char prefix[PATH_MAX];

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(prefix, sizeof(prefix), "%.*s", (int)(end - path), path);
		mkdirat(base, prefix, 0755);
	}
}

#endif

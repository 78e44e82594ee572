/* SPDX-License-Identifier: GPL-2.0-only */
/* Making directories and mounts, for all parts of init. */
#ifndef GUEST_INIT_FILES_H
#define GUEST_INIT_FILES_H

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <sys/mount.h>
#include <sys/stat.h>

#include "shared/lib/error.h"

/* As "mkdir -p", from the directory @base. A failure shows when the directory is used. */
static inline void make_directories(int base, const char *path)
{
	char prefix[PATH_MAX];

	for (const char *end = path; *end;) {
		end = strchrnul(end + 1, '/');
		snprintf(prefix, sizeof(prefix), "%.*s", (int)(end - path), path);
		mkdirat(base, prefix, 0755);
	}
}

/* As mount(2), and makes @target if it is missing. */
static inline int mount_at(const char *source, const char *target, const char *type,
			   unsigned long flags, const char *options, struct error *error)
{
	make_directories(AT_FDCWD, target);
	if (mount(source, target, type, flags, options))
		return error_errno(error, "cannot mount %s on %s", type ?: source, target);
	return 0;
}

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Files that the user names as output: checked before the work, and written whole after it. */
#ifndef SHARED_LIB_OUTPUT_H
#define SHARED_LIB_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

struct error;

/*
 * A guest can turn any name in its share into a link or a device. So this notes where @path leads
 * when it is first asked, which must be before a guest runs, and fails once it leads elsewhere.
 */
int path_check_unchanged(const char *path, struct error *error);

/* Finds out before long work that its result can be saved. Existing contents are kept. */
int output_check(const char *path, struct error *error);
/* Whether two outputs are one file, which need not exist yet. */
bool output_is_same(const char *path, const char *other_path);
/* False for a device or a pipe, which is written through. */
bool output_is_replaced(const char *path);
/*
 * A regular file is replaced whole or not at all, also through a symbolic link. @path must lead
 * where it did for output_check().
 */
int output_write(const char *path, const void *data, size_t size, struct error *error);

/* Of the 107 bytes that the kernel takes, one is left for the suffix of a draft. */
#define SOCKET_PATH_LIMIT 106
/* Whether a socket can be made at @path. One may be there already. */
int socket_path_check(const char *path, struct error *error);

#endif

/* SPDX-License-Identifier: GPL-2.0-only */
/* Files that the user names as output: checked before the work, and written whole after it. */
#ifndef SHARED_LIB_OUTPUT_H
#define SHARED_LIB_OUTPUT_H

#include <stdbool.h>
#include <stddef.h>

struct error;

/*
 * A guest can turn any name in its share into a link or a device. The first call for @path, which
 * must come before a guest runs, records where it leads. A later call fails if it leads elsewhere.
 */
int path_check_unchanged(const char *path, struct error *error);

/* Fails if @path cannot be written. Call it before long work; it keeps existing contents. */
int output_check(const char *path, struct error *error);
/* Whether two outputs are one file, which need not exist yet. */
bool output_is_same(const char *path, const char *other_path);
/* Whether output_write() replaces the file. It writes into a device or a pipe instead. */
bool output_is_replaced(const char *path);
/*
 * A regular file is replaced whole or not at all, also through a symbolic link. @path must lead
 * where it did for output_check().
 */
int output_write(const char *path, const void *data, size_t size, struct error *error);

/* The kernel takes 107 bytes, and tools/qemu/debugger.c needs one for a socket's temporary name. */
#define SOCKET_PATH_LIMIT 106
/* Fails unless a socket can be made at @path. An existing socket there is no obstacle. */
int socket_path_check(const char *path, struct error *error);

#endif

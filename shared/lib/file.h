/* SPDX-License-Identifier: GPL-2.0-only */
/* Reading and writing whole files and buffers. Returned strings are the caller's to free. */
#ifndef SHARED_LIB_FILE_H
#define SHARED_LIB_FILE_H

#include <stdbool.h>
#include <stddef.h>
#include <sys/types.h>

bool file_is_regular(const char *path);
/* False if either is NULL or missing. */
bool file_is_same(const char *path, const char *other_path);

/* Both wait, even on a descriptor that was inherited as non-blocking. They set errno. */
int file_write_all(int fd, const void *buffer, size_t length);
ssize_t file_read_some(int fd, void *buffer, size_t length);
/* To tell a file by its first bytes. Where it is short or unreadable, @buffer stays as it was. */
void file_read_start(const char *path, void *buffer, size_t length);

/* All that @fd yields, with a NUL added; NULL with errno on failure. @size may be NULL. */
char *read_all(int fd, size_t *size);
char *read_file(const char *path, size_t *size);
/* Without the newline. */
char *read_first_line(const char *path);
/* Into a file that exists, such as a setting in /proc. It sets errno. */
int write_text(const char *path, const char *text);

#endif
